\name{hpw_predict}
\alias{hpw_predict}
\alias{predict.hpw_model}
\alias{as.matrix.hpw_prediction}
\alias{print.hpw_prediction}
\alias{summary.hpw_prediction}
\alias{plot.hpw_prediction}
\title{Predict Untyped Sites}
\description{Imputes every site of a panel in samples that are typed at some of them.}
\usage{
hpw_predict(panel, targets, ..., map = NULL, sites = NULL, phased = NULL,
            probabilities = FALSE, seams = NULL, output = NULL,
            site_report = FALSE, seed = NULL, threads = NULL)

\method{predict}{hpw_model}(object, newdata, type = c("dosages", "haplotype_dosages"), ...)
}
\arguments{
  \item{panel}{A model from \code{\link{hpw_fit}}; or a path or \link[=hpw_genotypes]{genotypes}, to which the
    default model is fitted as far as the job needs.}
  \item{targets, newdata}{A path, \link[=hpw_genotypes]{genotypes}, a matrix, a \code{SnpMatrix} or a result of
    \code{\link{hpw_call}}. Sites match by position and alleles; swapped alleles and flipped strands are put right.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. One is \code{region}. \code{predict} passes these and the other arguments to
    \code{hpw_predict}.}
  \item{map}{A genetic map for a panel that is not yet a model; see \code{\link{hpw_fit}}.}
  \item{sites}{Those of a matrix, as in \code{\link{hpw_genotypes}}. They may be left out if its rows are named
    after sites of a fitted model and count the same alleles. A \code{SnpMatrix} always needs them.}
  \item{phased}{Whether a matrix holds haplotypes. It may be left out for counts that include a 2.}
  \item{probabilities}{Whether haplotypes may settle doubtful calls. \code{TRUE} takes the probabilities of a result
    of \code{hpw_call}, or a file's GP. Beside a matrix, give a list of the matrices \code{p_aa}, \code{p_ab} and
    \code{p_bb}, for 0, 1 and 2 ALT alleles.}
  \item{seams}{Results of \code{\link{hpw_seams}} for the regions before this one: a data frame, a list of them,
    or paths.}
  \item{output}{A \file{.vcf}, \file{.vcf.gz} or \file{.bcf} file to write in place of the matrices.}
  \item{site_report}{\code{TRUE}, or a path, for a table of how each site of the targets matched.}
  \item{seed, threads}{See \link{hapweave-package}.}
  \item{object}{A model from \code{\link{hpw_fit}}.}
  \item{type}{The matrix to return.}
}
\value{
  \code{predict} gives a matrix. \code{hpw_predict} gives a list with \code{print}, \code{summary},
  \code{plot} and \code{as.matrix} methods:
  \item{dosages}{The expected count of ALT, with a row a site and a column a sample. A row is named by its id,
    or else \code{chrom:pos:ref:alt}. A haploid has at most 1.}
  \item{haplotype_dosages}{The probability of ALT, with two columns a sample. The second is \code{NA} for a
    haploid.}
  \item{sites}{Those rows, with their \code{origin}, ALT frequency \code{af} and estimated \code{r2}.}
  \item{samples}{The names of the samples.}
  \item{summary, site_report}{How the sites of the targets matched the panel's.}
}
\examples{
example <- function(name) system.file("extdata", name, package = "hapweave")
model <- hpw_fit(example("panel.vcf.gz"), map = example("chr20.map"))
typed <- hpw_read_genotypes(example("typed.vcf.gz"))[, 1:20]

prediction <- hpw_predict(model, typed)
summary(prediction)
plot(prediction)

counts <- as.matrix(typed)
counts[1, 1] <- NA
predict(model, counts)[1:3, 1:4]

calls <- hpw_call(hpw_simulate_intensities(genotypes = typed, noise = 0.3))
hpw_predict(model, calls, probabilities = TRUE)
}
