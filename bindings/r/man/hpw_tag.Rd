\name{hpw_tag}
\alias{hpw_tag}
\alias{plot.hpw_tags}
\title{Choose Tag SNPs}
\description{
  Chooses and ranks the sites from which the others are best predicted, under one budget for the whole genome.
}
\usage{
hpw_tag(panel, count = NULL, method = NULL, ..., map = NULL, include = NULL,
        existing = NULL, exclude = NULL, candidates = NULL, assays = NULL,
        weights = NULL, populations = NULL, output = NULL, bins = FALSE,
        substitutes = FALSE, accuracy = FALSE, seed = NULL, threads = NULL)
}
\arguments{
  \item{panel}{A model from \code{\link{hpw_fit}}; or a path or \link[=hpw_genotypes]{genotypes}, to which the
    default model is fitted as far as the job needs.}
  \item{count}{The number of tags. The parameters \code{budget} and \code{target_r2} are other places to stop.}
  \item{method}{The selector; by default \code{"accuracy"}.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. Among them are \code{min_maf},
    \code{min_distance_bp} and \code{failure_rate}.}
  \item{map}{A genetic map for a panel that is not yet a model; see \code{\link{hpw_fit}}.}
  \item{include, existing, exclude, candidates}{Sites that must be tags; that are on the array already, and so are
    free; that cannot be tags; and the only ones that can be chosen. Each is ids, paths, genotypes, or a data frame of
    \code{chrom} and \code{pos}, of \code{chrom}, \code{start} and \code{end}, or of \code{id}.}
  \item{assays}{Likewise, with the column \code{cost}, or \code{score} for the chance that an assay works.}
  \item{weights}{Likewise, with the column \code{weight} for how much a site's prediction matters; or numbers named
    by ids.}
  \item{populations}{A vector named by samples, a data frame of \code{sample} and \code{population}, or a path. The
    design then serves each population alike.}
  \item{output}{Files to write the tags to as well: tables, \file{.bed}, \file{.vcf} or \file{.snplist}.}
  \item{bins, substitutes, accuracy}{Whether to add the bins of \code{"ldselect"}, the best replacements for each tag,
    and an estimate of \eqn{r^2} in held-out samples.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\value{
  A data frame that has a \code{plot} method: \code{rank}, \code{chrom}, \code{pos}, \code{id}, \code{ref},
  \code{alt}, \code{maf}, \code{gain}, \code{cost} and \code{role}. Its first rows are a tag set too.

  Further data frames are its attributes \code{bins}, \code{substitutes} and \code{accuracy}, and \code{unmatched}
  for listed sites that the panel lacks.
}
\seealso{\code{\link{hpw_evaluate}}}
\examples{
model <- hpw_fit(system.file("extdata", "panel.vcf.gz", package = "hapweave"))
tags <- hpw_tag(model, 20)
head(tags)
plot(tags)

hpw_tag(model, 3, "ldselect", r2 = 0.9)

repeats <- data.frame(chrom = 20, start = 1400000, end = 1420000)
more <- hpw_tag(model, 10, existing = tags[1:3, ], exclude = repeats, substitutes = TRUE)
head(attr(more, "substitutes"))
}
