\name{hpw_regions}
\alias{hpw_regions}
\alias{hpw_seams}
\title{Share a Prediction Out in Regions}
\description{
  \code{hpw_regions} cuts a prediction into regions that separate processes can run, and that together give the
  rows of a single run.

  A region of unphased targets must phase its chromosome from the start, unless it has the seams of the regions
  before it. \code{hpw_seams} finds those of one region.
}
\usage{
hpw_regions(panel, targets, ..., map = NULL, sites = NULL, phased = NULL,
            threads = NULL)

hpw_seams(panel, targets, ..., map = NULL, sites = NULL, phased = NULL,
          probabilities = FALSE, seed, threads = NULL)
}
\arguments{
  \item{panel, targets, map, sites, phased, probabilities}{As for \code{\link{hpw_predict}}.}
  \item{...}{For \code{hpw_regions}, \code{typed_sites}: how many a region has at least. For \code{hpw_seams}, the
    \code{region} and the other parameters of the prediction.}
  \item{seed}{A number, which every call of \code{hpw_seams} and \code{hpw_predict} must share.}
  \item{threads}{See \link{hapweave-package}.}
}
\value{
  \code{hpw_regions} gives a data frame of \code{region}, \code{chrom} and \code{typed_sites}. \code{hpw_seams} gives
  a data frame for the argument \code{seams} of \code{hpw_predict}.
}
\examples{
example <- function(name) system.file("extdata", name, package = "hapweave")
model <- hpw_fit(example("panel.vcf.gz"), map = example("chr20.map"))
typed <- as.matrix(hpw_read_genotypes(example("truth.vcf.gz")))[c(TRUE, FALSE, FALSE), 1:5]

regions <- hpw_regions(model, typed, typed_sites = 500)$region
seams <- lapply(regions, function(own) hpw_seams(model, typed, region = own, seed = 1))
parts <- lapply(regions, function(own) {
  predict(model, typed, region = own, seams = seams, seed = 1)
})
dim(do.call(rbind, parts))
}
