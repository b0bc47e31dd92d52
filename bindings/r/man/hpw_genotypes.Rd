\name{hpw_genotypes}
\alias{hpw_genotypes}
\alias{hpw_read_genotypes}
\alias{hpw_file}
\alias{[.hpw_genotypes}
\alias{as.matrix.hpw_genotypes}
\alias{dim.hpw_genotypes}
\alias{dimnames.hpw_genotypes}
\alias{print.hpw_genotypes}
\title{Genotypes with Their Sites}
\description{
  Describes a matrix, without copying it, so that it can be a panel, targets or the truth; or reads one
  from a file. Jobs also take the path itself, which needs far less memory. \code{hpw_file} adds to a
  path what some formats leave out.
}
\usage{
hpw_genotypes(x, sites = NULL, samples = NULL, phased = FALSE, transposed = FALSE,
              haploid = NULL)

hpw_read_genotypes(file, threads = NULL)

hpw_file(path, manifest = NULL, reference = NULL, chromosomes = NULL)

\method{[}{hpw_genotypes}(x, i, j, drop = FALSE)

\method{as.matrix}{hpw_genotypes}(x, type = c("counts", "haplotypes"), ...)
}
\arguments{
  \item{x}{An integer, double, logical or raw matrix with a row a site; a snpStats \code{SnpMatrix}; the
    list that \code{snpStats::read.plink} returns; or a result of \code{\link{hpw_call}}, with allele B as ALT.
    \code{NA} is missing, as is a negative number or the raw
    value 255. For the methods, genotypes.}
  \item{sites}{A data frame with \code{chrom}, \code{pos} and optionally \code{id}, \code{ref} and
    \code{alt}, in the order of the matrix; or just the positions. Sites without alleles match only others
    without them. The columns of a snpStats map are understood, with \code{allele.2} as ALT.}
  \item{samples}{Their names; by default those of the matrix.}
  \item{phased}{If true, each sample has two adjacent columns of allele numbers, where 0 is REF. Otherwise
    it has one, with its count of ALT.}
  \item{transposed}{Whether the sites are the columns, as they always are in a \code{SnpMatrix}.}
  \item{haploid}{Which calls have one allele: \code{TRUE} or \code{FALSE} for each sample, or a logical matrix
    with a row a site and a column a sample. By default, the males of an \code{XSnpMatrix}.}
  \item{file, path}{The path of a VCF, BCF, PLINK or other file of genotypes.}
  \item{manifest, reference}{For a vendor's report, the paths of its manifest and of the genome's FASTA.}
  \item{chromosomes}{For PLINK files, which chromosomes are X, Y and MT, as in \code{c("23" = "X")}.}
  \item{threads}{See \link{hapweave-package}.}
  \item{i}{Sites: an index, ids or row names, or a data frame of sites such as tags. One that fits several
    sites is an error.}
  \item{j}{Samples: an index or names.}
  \item{type}{A column for each sample, or two.}
  \item{drop, ...}{Ignored.}
}
\details{
  A file gives a row for each ALT allele, and is phased if all of its calls are.

  In haplotypes, the second allele of a haploid call is \code{NA}, or is ignored. In counts its allele counts
  twice, and a 1 is missing.
}
\value{
  A list of class \code{hpw_genotypes} with \code{values}, \code{sites}, \code{samples}, \code{phased},
  \code{transposed} and the matrix \code{haploid}, which is \code{NULL} if no call is. Its \code{dim} and
  \code{dimnames} are those of the sites and samples. \code{hpw_file} gives the path
  with an attribute, for use wherever a file of genotypes is taken.
}
\examples{
counts <- rbind(rs1 = c(ann = 0, bob = 1), rs2 = c(2, NA))
hpw_genotypes(counts, data.frame(chrom = 20, pos = c(100, 250), ref = "A", alt = "G"))

truth <- hpw_read_genotypes(system.file("extdata", "truth.vcf.gz", package = "hapweave"))
as.matrix(truth[c("rs6134916", "rs2207831"), 1:3], "haplotypes")
}
