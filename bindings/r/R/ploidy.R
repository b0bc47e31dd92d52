# Haploid calls. A matrix of the C API cannot mark them, so they go to a job as a VCF.

cells_in_block <- 1e6

# A logical matrix with a row a site and a column a sample, from that or from a flag a sample.
haploid_marks <- function(haploid, sites, samples) {
  if (is.null(haploid)) {
    return(NULL)
  }
  shape <- c(sites, length(samples))
  fits <- if (is.matrix(haploid)) all(dim(haploid) == shape) else length(haploid) == shape[2]
  if (!is.logical(haploid) || anyNA(haploid) || !fits) {
    refuse("`haploid` must be TRUE or FALSE for each sample, or for each site and sample")
  }
  labels <- if (is.matrix(haploid)) colnames(haploid) else names(haploid)
  require_same_order(labels, samples, "`haploid` and the matrix")
  if (is.matrix(haploid)) haploid else matrix(haploid, shape[1], shape[2], byrow = TRUE)
}

# In a job's haplotypes, only a haploid call has a sum without a second allele.
haploid_calls <- function(haplotypes) {
  !is.na(call_shim(C_pair_sums, haplotypes)) & is.na(haplotypes[, c(FALSE, TRUE), drop = FALSE])
}

# The GT fields of genotypes, with a row a site.
call_words <- function(x) {
  values <- as.matrix(x, if (x$phased) "haplotypes" else "counts")
  values[values < 0] <- NA
  largest <- if (x$phased) 254 else 2
  codes <- array(match(values, c(0:largest, NA, NaN)), dim(values))
  if (anyNA(codes)) {
    raise(list(2L, paste(values[is.na(codes)][1], "is not a whole number from 0 to", largest)))
  }
  if (x$phased) {
    alleles <- c(0:largest, ".", ".")
    single <- alleles[codes[, c(TRUE, FALSE)]]
    double <- paste0(single, "|", alleles[codes[, c(FALSE, TRUE)]])
  } else {
    single <- c("0", ".", "1", ".", ".")[codes]
    double <- c("0/0", "0/1", "1/1", "./.", "./.")[codes]
  }
  matrix(replace(double, x$haploid, single[x$haploid]), nrow(x))
}

# The nine columns that start each record. Absent alleles have the library's own stand-ins.
record_starts <- function(sites) {
  column <- function(name, absent) {
    values <- sites[[name]]
    if (is.null(values)) absent else replace(as_names(values), values %in% c(NA, ""), ".")
  }
  paste(column("chrom"), column("pos"), column("id", "."), column("ref", "N"),
        column("alt", "<ALT>"), ".\t.\t.\tGT", sep = "\t")
}

temporary_vcf <- function(x) {
  path <- temporary_path(".vcf")
  file <- file(path, "wb")
  on.exit(close(file))
  write <- function(lines) writeLines(enc2utf8(lines), file, useBytes = TRUE)
  columns <- c("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", x$samples)
  write(c("##fileformat=VCFv4.2", paste(columns, collapse = "\t")))
  rows <- order(match(x$sites$chrom, x$sites$chrom), x$sites$pos)
  for (block in split(rows, seq_along(rows) %/% ceiling(cells_in_block / ncol(x)))) {
    own <- x[block, ]
    calls <- apply(call_words(own), 1, paste, collapse = "\t")
    write(paste(record_starts(own$sites), calls, sep = "\t"))
  }
  path
}
