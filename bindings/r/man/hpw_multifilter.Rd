\name{hpw_multifilter}
\alias{hpw_multifilter}
\alias{print.hpw_filters}
\alias{print.hpw_study}
\alias{summary.hpw_study}
\alias{plot.hpw_study}
\title{Choose Filters for Genotype Calls}
\description{Clusters once, tries many sets of filters, and recommends one by the power of a study.}
\usage{
hpw_multifilter(intensities, markers = NULL, samples = NULL, caller = NULL, ...,
                truth = NULL, known = NULL, mask = NULL, clusters = NULL,
                manifest = NULL, reference = NULL, report = NULL, seed = NULL,
                threads = NULL)
}
\arguments{
  \item{intensities, markers, samples, caller, known, mask, clusters, manifest, reference}{As for
    \code{\link{hpw_call}}.}
  \item{...}{The study, as for \code{\link{hpw_power}}; a vector of thresholds for any filter, such as
    \code{min_hwe_p}; and other parameters that \code{\link{hpw_methods}} lists.}
  \item{truth}{Known genotypes, as for \code{\link{hpw_concordance}}. Without them, errors are judged by trios,
    replicates or the caller's own probabilities.}
  \item{report}{The path of an HTML report to write.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\value{
  A list with \code{print}, \code{summary} and \code{plot} methods:
  \item{filters}{The recommended set, for \code{\link{hpw_call}}. It is the raw bytes of a JSON file.}
  \item{sets, frontier, recommended}{Data frames of thresholds, rates, \code{error} and \code{power}.}
  \item{bins}{Power by marker confidence, for each set on the frontier.}
  \item{samples, markers, batches, relatives, concordance, hardy_weinberg}{Checks of quality, under the caller's
    own threshold.}
}
\examples{
arrays <- hpw_simulate_intensities(300, 60, noise = 0.3)
study <- hpw_multifilter(arrays, truth = arrays$genotypes, frequency = 0.01, relative_risk = 4)
study
plot(study)
hpw_call(arrays, filters = study$filters)
}
