\name{hpw_concordance}
\alias{hpw_concordance}
\alias{print.hpw_concordance}
\title{Compare Sets of Genotype Calls}
\description{
  Compares each set with the truth and with those before it, and tests Hardy-Weinberg proportions.
}
\usage{
hpw_concordance(calls, truth = NULL, markers = NULL, samples = NULL, ...,
                hardy_weinberg_tests = FALSE, threads = NULL)
}
\arguments{
  \item{calls}{A set, or a named list of them. A set is a result of \code{\link{hpw_call}}, a matrix of the copies
    of B, a data frame of \code{snp}, \code{sample} and \code{genotype}, or a path.}
  \item{truth}{One such set.}
  \item{markers, samples}{As for \code{\link{hpw_call}}. By default the markers are those of the first set, if
    \code{hpw_call} made it.}
  \item{...}{Parameters of the job, which \code{\link{hpw_methods}} lists.}
  \item{hardy_weinberg_tests}{Whether to add a table of every test.}
  \item{threads}{See \link{hapweave-package}.}
}
\details{
  Markers and samples match by name. Matrices are read in place if all sets are matrices with the same names in the
  same order. Otherwise each is first made into a long table.
}
\value{
  A list of data frames:
  \item{concordance}{Call rate, concordance and rare carriers, for each pair of sets and group of markers.}
  \item{summary}{Each set's conversion and call rate, and its Mendelian and replicate concordance.}
  \item{hardy_weinberg, hardy_weinberg_tests}{How many markers fail in each population, and each test.}
  \item{relatives}{The trios and replicates, and whether each was used.}
}
\examples{
arrays <- hpw_simulate_intensities(200, 60, noise = 0.3)
calls <- list(pooled = hpw_call(arrays), m3 = hpw_call(arrays, caller = "m3"))
subset(hpw_concordance(calls, arrays$genotypes)$concordance, select = 1:7)
}
