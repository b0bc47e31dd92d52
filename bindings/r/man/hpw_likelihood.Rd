\name{hpw_likelihood}
\alias{hpw_likelihood}
\alias{logLik.hpw_model}
\alias{simulate.hpw_model}
\title{Likelihoods and Draws of Haplotypes}
\description{Gives the probability of haplotypes under a model, or draws new ones from it.}
\usage{
hpw_likelihood(model, targets, sites = NULL, threads = NULL)

\method{logLik}{hpw_model}(object, newdata = NULL, ...)

\method{simulate}{hpw_model}(object, nsim = 1, seed = NULL, ..., threads = NULL)
}
\arguments{
  \item{model, object}{A model from \code{\link{hpw_fit}}.}
  \item{targets, newdata}{Phased samples: a path, \link[=hpw_genotypes]{genotypes}, or a matrix of haplotypes.}
  \item{sites}{Those of a matrix, unless its rows are named after the model's.}
  \item{nsim}{The number of samples, each of two haplotypes.}
  \item{...}{For \code{logLik}, passed to \code{hpw_likelihood}. For \code{simulate}, parameters of the job
    \code{sample}.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\details{
  A copying model contains its panel, so the likelihood of that would say nothing. Without \code{newdata},
  \code{logLik} is therefore cross-validated: the mean of \code{\link{hpw_compare}} for a haplotype, under
  the model's seed, times the number of haplotypes. It needs no penalty, and its \code{df} is \code{NA}.
}
\value{
  \code{hpw_likelihood} gives a data frame of \code{sample}, \code{haplotype}, the number of \code{sites}
  and the natural \code{log_likelihood}, and \code{logLik} the sum of those. \code{simulate} gives phased
  \link[=hpw_genotypes]{genotypes}, with the attribute \code{seed}.
}
\examples{
example <- function(name) system.file("extdata", name, package = "hapweave")
model <- hpw_fit(example("panel.vcf.gz"), model = "markov")
logLik(model, example("truth.vcf.gz"))

drawn <- simulate(model, 2)
hpw_likelihood(model, drawn)
}
