\name{hpw_tag}
\alias{hpw_tag}
\alias{plot.hpw_tags}
\title{Choose Tag SNPs}
\description{Ranks the sites from which the others are best predicted.}
\usage{
hpw_tag(panel, count = NULL, method = NULL, ..., map = NULL, bins = FALSE,
        seed = NULL, threads = NULL)
}
\arguments{
  \item{panel}{A model from \code{\link{hpw_fit}}; or a path or \link[=hpw_genotypes]{genotypes}, to which the
    default model is fitted as far as the job needs.}
  \item{count}{The number of tags.}
  \item{method}{The selector; by default \code{"accuracy"}.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. One is \code{min_maf}.}
  \item{map}{A genetic map for a panel that is not yet a model; see \code{\link{hpw_fit}}.}
  \item{bins}{Whether to add the bins of \code{"ldselect"}, as the attribute \code{bins}.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\value{
  A data frame that has a \code{plot} method: \code{rank}, \code{chrom}, \code{pos}, \code{id}, \code{ref},
  \code{alt}, \code{maf} and \code{gain}. Its first rows are a tag set too.
}
\seealso{\code{\link{hpw_evaluate}}}
\examples{
model <- hpw_fit(system.file("extdata", "panel.vcf.gz", package = "hapweave"))
tags <- hpw_tag(model, 20)
head(tags)
plot(tags)

hpw_tag(model, 3, "ldselect", r2 = 0.9)
}
