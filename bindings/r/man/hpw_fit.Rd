\name{hpw_fit}
\alias{hpw_fit}
\alias{hpw_save}
\alias{hpw_sites}
\alias{hpw_rates}
\alias{hpw_haplotypes}
\alias{print.hpw_model}
\alias{summary.hpw_model}
\alias{plot.hpw_model}
\title{Fit a Haplotype Model}
\description{
  Fits a model to a panel, or opens a saved one. \code{hpw_save} writes the file that the command line
  reads.
}
\usage{
hpw_fit(panel, map = NULL, model = NULL, ..., sites = NULL, phased = NULL,
        seed = NULL, threads = NULL)

hpw_save(model, file, threads = NULL)

hpw_sites(model)

hpw_rates(model)

hpw_haplotypes(model, threads = NULL)

\method{plot}{hpw_model}(x, chrom = x$contigs$chrom[1], ...)
}
\arguments{
  \item{panel}{The path of genotypes or of a saved model, \link[=hpw_genotypes]{genotypes}, or a matrix
    with its \code{sites}. Unphased and missing calls are phased and filled, with a warning.}
  \item{map}{A genetic map: a path, or a data frame of \code{pos}, \code{cm} and, with several chromosomes,
    \code{chrom}.}
  \item{model}{For \code{hpw_fit}, the name of a model; by default \code{"ls-het"}, or that of a saved one.
    Elsewhere, a fitted model.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. For \code{plot}, graphical parameters.}
  \item{sites, phased}{Describe a matrix, as in \code{\link{hpw_genotypes}}. It is taken as haplotypes unless
    \code{phased} is false, it is a \code{SnpMatrix}, or its first values show that it holds counts.
    If its columns are named like samples and not in pairs, \code{phased} is needed.}
  \item{seed, threads}{See \link{hapweave-package}.}
  \item{file}{A path, which usually ends in \file{.hwm}.}
  \item{x}{A fitted copying model, whose recombination rates are drawn.}
  \item{chrom}{The chromosome to draw.}
}
\details{
  A model holds its panel. It survives \code{\link{saveRDS}}, and can go to and come back from the workers
  of \pkg{parallel}. One that a plugin made needs that plugin to be loaded again.
}
\value{
  \code{hpw_fit} gives a list of class \code{hpw_model}, with the name of the \code{model} and of any
  \code{plugin}, its \code{params} as JSON, the \code{samples}, a data frame of \code{contigs}, and the
  \code{seed}.

  \code{hpw_sites} gives a data frame of \code{chrom}, \code{pos}, \code{id}, \code{ref} and \code{alt}.
  \code{hpw_rates} gives one of \code{chrom}, \code{start}, \code{end}, the expected \code{switches} and
  \code{rho_per_kb}. \code{hpw_haplotypes} gives the panel as phased \link[=hpw_genotypes]{genotypes}.
}
\seealso{\code{\link{hpw_tag}}, \code{\link{hpw_predict}}, \code{\link{hpw_compare}}, \code{\link{hpw_likelihood}}}
\examples{
example <- function(name) system.file("extdata", name, package = "hapweave")
model <- hpw_fit(example("panel.vcf.gz"), map = example("chr20.map"))
summary(model)
plot(model)

path <- hpw_save(model, tempfile(fileext = ".hwm"))
hpw_fit(path)

haplotypes <- matrix(rbinom(20 * 40, 1, 0.3), nrow = 20)
hpw_fit(haplotypes, sites = 1000 * 1:20, model = "markov")
}
