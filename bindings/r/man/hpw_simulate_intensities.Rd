\name{hpw_simulate_intensities}
\alias{hpw_simulate_intensities}
\alias{print.hpw_intensities}
\title{Simulate Array Intensities}
\description{Makes signals whose genotypes are known, to try callers on.}
\usage{
hpw_simulate_intensities(markers = NULL, samples = NULL, ..., genotypes = NULL,
                         seed = NULL, threads = NULL)
}
\arguments{
  \item{markers, samples}{Their numbers; by default 1,000 and 96.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. Among them are \code{noise} and \code{x_markers}.}
  \item{genotypes}{A path or \link[=hpw_genotypes]{genotypes} to use in place of random ones. Allele B is then ALT.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\value{
  A list of the data frames \code{markers} and \code{samples}, the true \code{genotypes}, and a matrix for each
  channel. \code{\link{hpw_call}} takes it as it is, and reads the channels and the markers.
}
\examples{
arrays <- hpw_simulate_intensities(100, 30)
mean(hpw_call(arrays)$genotypes == arrays$genotypes, na.rm = TRUE)
}
