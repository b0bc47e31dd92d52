# Haploid calls.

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

# A marker with both haploid and diploid calls is on X, where males are the haploids.
haploid_of_calls <- function(calls) {
  markers <- calls$marker_report
  samples <- calls$sample_report
  has_haploids <- markers$a + markers$b > 0
  if (any(has_haploids)) {
    is_male <- ifelse(samples$given_sex == "U", samples$inferred_sex, samples$given_sex) == "M"
    has_haploids & outer(markers$aa + markers$ab + markers$bb == 0, is_male, `|`)
  }
}
