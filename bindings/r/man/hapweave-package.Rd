\name{hapweave-package}
\alias{hapweave-package}
\alias{hapweave}
\alias{print.hpw_summary}
\docType{package}
\title{Haplotype Models, Tag SNPs, Genotype Calling and Imputation}
\description{
  Fit a model (\code{\link{hpw_fit}}), choose tags (\code{\link{hpw_tag}}), call an array's genotypes
  (\code{\link{hpw_call}}), predict the sites that it left out (\code{\link{hpw_predict}}), and rank coding
  changes (\code{\link{hpw_score}}). \code{vignette("hapweave")} goes from tags to predictions.
}
\section{What every job takes}{
  \describe{
    \item{\code{...}}{Parameters by name, which \code{\link{hpw_methods}} lists. An unknown one is an error.
      One whose name is also an argument goes in a list, as in \code{params = list(reference = "apr")}.}
    \item{\code{seed}}{A whole number, which gives the results of the command line's \code{--seed}; its
      default there is 0. \code{NULL} draws one from \R's generator, so \code{\link{set.seed}} governs it.}
    \item{\code{threads}}{\code{NULL} means the option \code{hapweave.threads}, or else 0, which is all
      cores. Results do not depend on it.}
  }
  A job that takes over two seconds shows its progress if the option \code{hapweave.progress} is true, as it
  is by default in an interactive session. An interrupt stops it, and leaves no file half written.
}
\section{Data}{
  A matrix has a row for each site or marker and a column for each sample, and \code{NA} is missing. The
  library reads it where it lies. A file may have any format that the command line reads.

  A matrix or long column in a result is an ordinary \R vector, but stays in the library's compact form
  until \R needs all of it. Taking some rows or columns converts only those. Dosages, probabilities and
  signals have single precision.
}
\section{Conditions}{
  Errors have the class \code{hapweave_error} and one of \code{hapweave_usage_error},
  \code{hapweave_input_error}, \code{hapweave_io_error}, \code{hapweave_memory_error},
  \code{hapweave_plugin_error} and \code{hapweave_internal_error}. Warnings have the class
  \code{hapweave_warning}, and come when the job ends.
}
\section{From C}{
  Another package can call the C API. It puts hapweave under \code{LinkingTo} and \code{Imports}, imports
  something from it, and includes \file{hapweave_r.h}. There \code{hpw_r_model} gives the handle of a model
  that was fitted in \R.
}
\examples{
tryCatch(hpw_fit("no such file.vcf"), hapweave_io_error = conditionMessage)
}
\keyword{package}
