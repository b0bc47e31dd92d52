\name{hpw_power}
\alias{hpw_power}
\title{Power of a Case-Control Study}
\description{
  Gives the power and sample size of an allelic test under genotyping error, missing calls and lost markers, or
  compares sets of calls by the power that they leave.
}
\usage{
hpw_power(..., calls = NULL, truth = NULL, markers = NULL, samples = NULL,
          threads = NULL)
}
\arguments{
  \item{...}{The study, by name: \code{cases}, \code{controls}, the risk allele's \code{frequency} and
    \code{relative_risk}, \code{alpha}, the \code{error} of one allele, \code{call_rate}, \code{conversion} and others
    that \code{\link{hpw_methods}} lists. Any may be a vector, and there is a row for each combination.}
  \item{calls, truth, markers, samples}{Sets of calls to compare, as for \code{\link{hpw_concordance}}.}
  \item{threads}{See \link{hapweave-package}.}
}
\value{
  A data frame of the study with its \code{power}, \code{samples_needed} and their \code{inflation} by the losses.
  With \code{calls}, it has the \code{ideal_power}, \code{power}, \code{observed_power} and \code{relative_power} of each
  set.
}
\examples{
hpw_power(frequency = 0.01, relative_risk = 4, error = c(0, 0.005, 0.01))
}
