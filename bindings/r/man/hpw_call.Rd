\name{hpw_call}
\alias{hpw_call}
\alias{predict.hpw_clusters}
\alias{print.hpw_clusters}
\alias{as.matrix.hpw_calls}
\alias{print.hpw_calls}
\alias{summary.hpw_calls}
\alias{plot.hpw_calls}
\title{Call Genotypes from Array Intensities}
\description{Turns the raw or normalised signals of SNP arrays into genotypes, with no vendor cluster file.}
\usage{
hpw_call(intensities, markers = NULL, samples = NULL, caller = NULL, ...,
         known = NULL, mask = NULL, clusters = NULL, filters = NULL,
         manifest = NULL, reference = NULL, output = NULL, save_clusters = FALSE,
         cluster_report = FALSE, save_intensities = NULL, seed = NULL,
         threads = NULL)

\method{predict}{hpw_clusters}(object, newdata, ...)

\method{plot}{hpw_calls}(x, marker = NULL, intensities = NULL, ...)
}
\arguments{
  \item{intensities, newdata}{A list of the matrices \code{a} and \code{b}, and with four channels \code{b1} and
    \code{b2}, each with a row a marker and a column a sample; a data frame of \code{snp}, \code{sample},
    \code{a} and \code{b}; or the paths of such a table or of a vendor's files and folders.}
  \item{markers}{A path, or a data frame with any of \code{snp}, \code{chrom}, \code{pos}, \code{allele_a},
    \code{allele_b}, \code{strand} and \code{ref}. Rows match by name where both sides have names, and otherwise
    by order. The names may also be the row names, or any column that has them all.}
  \item{samples}{Likewise, with any of \code{sample}, \code{sex}, \code{family}, \code{father}, \code{mother},
    \code{population}, \code{batch} and \code{replicate_of}. A sex that is not given is inferred.}
  \item{caller}{Its name; by default \code{"pooled"}.}
  \item{...}{Parameters of the job and its method, which \code{\link{hpw_methods}} lists. One is \code{min_confidence}. For \code{plot}, graphical parameters.}
  \item{known}{Genotypes that anchor the clusters: a matrix of the copies of B that lies like the intensities,
    a data frame of \code{snp}, \code{sample} and \code{genotype}, or a path.}
  \item{mask}{Points to leave out: a path, or a data frame of \code{snp} and \code{sample}, where \code{NA} is all.}
  \item{filters}{The \code{filters} that \code{\link{hpw_multifilter}} recommends, or the path of such a set.}
  \item{clusters, object}{The \code{clusters} of an earlier result, or the path of a \file{.hwc} file, by which to
    call as few samples as one.}
  \item{manifest, reference}{The paths of the vendor's manifest and of the genome's FASTA.}
  \item{output}{A \file{.vcf}, \file{.vcf.gz}, \file{.bcf}, \file{.bed} or table to write in place of the matrices.}
  \item{save_clusters, cluster_report}{\code{TRUE}, or a path, for the clusters or for a table of them.}
  \item{save_intensities}{The path of a long table to write them to.}
  \item{seed, threads}{See \link{hapweave-package}.}
  \item{x}{A result.}
  \item{marker}{The name or number of a marker, whose calls are drawn over the \code{intensities}, or else over
    BAF and LRR. Without one, the samples' quality is drawn.}
}
\value{
  A list with \code{print}, \code{summary}, \code{plot} and \code{as.matrix} methods:
  \item{genotypes}{The copies of B: 0 or 2 for a haploid, and \code{NA} for no call.}
  \item{confidence, p_aa, p_ab, p_bb}{Matrices of the confidence and of each genotype's probability.}
  \item{baf, lrr}{Matrices of the B allele frequency and log R ratio.}
  \item{marker_report, sample_report, summary}{Data frames of quality, and the totals.}
  \item{clusters, cluster_report}{If they were asked for. The clusters are the raw bytes of a \file{.hwc} file.}
}
\examples{
arrays <- hpw_simulate_intensities(markers = 200, samples = 60, noise = 0.2)
calls <- hpw_call(list(a = arrays$a, b = arrays$b), arrays$markers, save_clusters = TRUE)
summary(calls)
table(called = calls$genotypes, true = arrays$genotypes, useNA = "ifany")
plot(calls, "snp1", arrays)

one <- list(a = arrays$a[, 1, drop = FALSE], b = arrays$b[, 1, drop = FALSE])
predict(calls$clusters, one)
}
