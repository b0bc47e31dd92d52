\name{hpw_evaluate}
\alias{hpw_evaluate}
\alias{print.hpw_evaluation}
\alias{summary.hpw_evaluation}
\alias{plot.hpw_evaluation}
\title{Measure How Well Tags Predict}
\description{Predicts held-out samples from their tags, and scores that against the truth.}
\usage{
hpw_evaluate(panel, tags = NULL, truth = NULL, count = NULL, method = NULL, ...,
             map = NULL, report = NULL, seed = NULL, threads = NULL)

\method{plot}{hpw_evaluation}(x, measure = "r2", ...)
}
\arguments{
  \item{panel}{A model from \code{\link{hpw_fit}}; or a path or \link[=hpw_genotypes]{genotypes}, to which the
    default model is fitted as far as the job needs.}
  \item{tags}{A data frame of sites, their ids, a named list of several such, or paths. Tags that were chosen
    on the whole panel have seen its samples, so give a \code{truth} with them.}
  \item{truth}{Other samples, as a path or \link[=hpw_genotypes]{genotypes}. Without it, some of the panel's
    are held out.}
  \item{count, method}{One or more numbers of tags to choose, and the selectors that choose them.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. One is \code{folds}. For \code{plot}, graphical parameters.}
  \item{map}{A genetic map for a panel that is not yet a model; see \code{\link{hpw_fit}}.}
  \item{report}{The path of an HTML report to write.}
  \item{seed, threads}{See \link{hapweave-package}.}
  \item{x}{An evaluation. It is drawn against the number of tags if there are several, and otherwise
    against allele frequency.}
  \item{measure}{Such as \code{"r2"}, \code{"captured"}, \code{"misclassification"} or \code{"brier"}.}
}
\value{
  A list of data frames with \code{print}, \code{summary} and \code{plot} methods:
  \item{summary}{A row for each method and number of tags.}
  \item{scores, rare}{The same by minor allele frequency, and by the count of a rare allele.}
  \item{fisher}{The tests that \code{fisher = TRUE} asks for.}
  \item{recommendation}{With several counts, the least that does nearly as well as the best.}
}
\examples{
panel <- system.file("extdata", "panel.vcf.gz", package = "hapweave")
(evaluation <- hpw_evaluate(panel, count = c(10, 40), method = c("ldselect", "even")))
plot(evaluation)
}
