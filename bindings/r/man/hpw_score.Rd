\name{hpw_score}
\alias{hpw_score}
\alias{predict.hpw_scoring_model}
\alias{print.hpw_scoring_model}
\alias{as.data.frame.hpw_scores}
\alias{print.hpw_scores}
\alias{summary.hpw_scores}
\alias{plot.hpw_scores}
\title{Rank Coding Changes}
\description{Gives every single-base change that alters the mass of a protein a posterior probability.}
\usage{
hpw_score(cds = NULL, model = NULL, prior = NULL, observed = NULL, ...,
          genome = NULL, annotation = NULL, output = NULL, peptides = FALSE,
          mass_offsets = FALSE, fit = FALSE, seed = NULL, threads = NULL)

\method{predict}{hpw_scoring_model}(object, newdata, ...)
}
\arguments{
  \item{cds, newdata}{Coding sequences: the path of a FASTA file, a named character vector, or a data frame
    of \code{id} and \code{sequence}.}
  \item{model}{Evolutionary models to compare, of which the first ranks; by default \code{"trinucleotide"}.
    Each is a name, a \file{.hws} file, a product such as \code{"tn93*human-aa"} or a mixture. Or the
    \code{model} of an earlier result.}
  \item{prior}{One or more of \code{"neutral"}, the default, \code{"genetic-code"} and \code{"codon-usage"}.}
  \item{observed}{Variants on which the models are tested: a path, or a data frame of \code{ref} and \code{alt}
    with \code{id} and \code{cds_position} or with \code{chrom} and \code{pos}.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. Among them are \code{top} and \code{top_fraction}. \code{matrix} may be a matrix, and
    \code{codon_usage} a named vector.}
  \item{genome, annotation}{The paths of a FASTA file and of its GTF or GFF3, in place of \code{cds}.}
  \item{output}{Files to write in place of \code{changes}, in the formats of their endings: \file{.tsv},
    \file{.vcf}, \file{.peff}, \file{.fasta} and others.}
  \item{peptides, mass_offsets}{\code{TRUE}, or a path, for the variant peptides or the distinct mass shifts.}
  \item{fit}{\code{TRUE}, or a path, to fit the models to \code{observed} and keep the first.}
  \item{seed, threads}{See \link{hapweave-package}.}
  \item{object}{The \code{model} of a result.}
}
\value{
  A list with \code{print}, \code{summary}, \code{plot} and \code{as.data.frame} methods:
  \item{changes}{The changes, likeliest first, with their \code{posterior}, HGVS names and \code{mass_shift}.}
  \item{counts}{What was read and what was skipped.}
  \item{auc, delong, roc}{With \code{observed}, how well each model ranks them. \code{plot} draws the curves.}
  \item{peptides, mass_offsets, model}{If they were asked for. The model is the raw bytes of a \file{.hws} file.}
}
\examples{
hpw_score(c(HBB = "ATGGTGCATCTGACTCCTGAGGAGAAGTAA"), top = 5)

folder <- system.file("extdata", "coding", package = "hapweave")
scores <- hpw_score(file.path(folder, "cds.fasta"), c("tn93", "blosum80"),
                    observed = file.path(folder, "observed.tsv"), fit = TRUE)
scores$auc
plot(scores)
predict(scores$model, "ATGCGATAA", top = 3)
}
