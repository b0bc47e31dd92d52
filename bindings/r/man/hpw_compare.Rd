\name{hpw_compare}
\alias{hpw_compare}
\alias{plot.hpw_comparison}
\title{Compare Haplotype Models}
\description{Measures how many bits each model needs for a haplotype that it was not fitted to.}
\usage{
hpw_compare(panel, models = NULL, ..., map = NULL, seed = NULL, threads = NULL)
}
\arguments{
  \item{panel}{A path, \link[=hpw_genotypes]{genotypes}, or a model, whose panel and map are used.}
  \item{models}{Their names; by default all.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. One is \code{folds}.}
  \item{map}{A genetic map for a panel that is not yet a model; see \code{\link{hpw_fit}}.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\value{
  A data frame, best first, that has a \code{plot} method: \code{model}, \code{bits}, its \code{excess} over
  the best, the standard error of each, and \code{pac_bits} if \code{pac_orders} is set.
}
\examples{
panel <- system.file("extdata", "panel.vcf.gz", package = "hapweave")
(comparison <- hpw_compare(panel, c("markov", "greedy1"), folds = 2))
plot(comparison)
}
