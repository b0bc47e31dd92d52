# Genotypes moved to X as a file, in which every other sample is haploid after the first `diploid`
# sites.
on_x <- function(genotypes, separator, diploid = 0) {
  values <- as.matrix(genotypes, "haplotypes")
  calls <- values[, c(TRUE, FALSE)]
  is_haploid <- col(calls) %% 2 == 1 & row(calls) > diploid
  calls[] <- ifelse(is_haploid, calls, paste0(calls, separator, values[, c(FALSE, TRUE)]))
  records <- with(genotypes$sites, data.frame(
    "#CHROM" = "X", POS = pos, ID = id, REF = ref, ALT = alt, QUAL = ".", FILTER = ".", INFO = ".",
    FORMAT = "GT", unname(calls), check.names = FALSE
  ))
  path <- tempfile(fileext = ".vcf")
  writeLines(con = path, c(
    "##fileformat=VCFv4.2", paste(c(names(records)[1:9], genotypes$samples), collapse = "\t"),
    do.call(paste, c(records, sep = "\t"))
  ))
  path
}

x_panel <- on_x(small, "|")
x_model <- hpw_fit(x_panel, seed = 1)
x_typed <- truth[seq(1, 300, 5), 1:6]

test_that("genotypes that were read on X give what their file gives", {
  for (path in c(x_panel, on_x(small, "|", diploid = 100))) {
    read <- hpw_read_genotypes(path)
    wanted <- hpw_fit(path, seed = 1)
    files <- dir(tempdir())
    own <- hpw_fit(read[300:1, ], seed = 1)
    expect_identical(dir(tempdir()), files)
    expect_identical(own$contigs, wanted$contigs)
    expect_identical(hpw_rates(own), hpw_rates(wanted))
    expect_identical(hpw_haplotypes(own)$haploid, read$haploid)
    expect_identical(as.matrix(hpw_haplotypes(own)), as.matrix(read))
  }
  for (separator in c("|", "/")) {
    path <- on_x(x_typed, separator)
    read <- hpw_read_genotypes(path)
    expect_identical(as.matrix(read)[, 1], 2L * as.matrix(x_typed, "haplotypes")[, 1])
    expect_identical(predict(x_model, read, seed = 1), predict(x_model, path, seed = 1))
  }
  expect_null(read[, c(2, 4)]$haploid)
})

test_that("the males of an XSnpMatrix or a marked matrix are haploid", {
  path <- on_x(x_typed, "/")
  read <- hpw_read_genotypes(path)
  wanted <- predict(x_model, path, seed = 1)
  is_male <- rep(c(TRUE, FALSE), 3)
  marked <- function(counts, ...) hpw_genotypes(counts, read$sites, ...)
  expect_identical(predict(x_model, marked(read$values, haploid = is_male), seed = 1), wanted)
  expect_refused(marked(read$values, haploid = TRUE), "each sample")
  expect_refused(predict(x_model, marked(read$values + 0.5, haploid = is_male)), "0.5", "input")
  sure <- lapply(c(p_aa = 0, p_ab = 1, p_bb = 2), function(count) (read$values == count) + 0)
  expect_identical(predict(x_model, read, probabilities = sure, seed = 1), wanted)
  snps <- snp_matrix(as.matrix(read), "XSnpMatrix", diploid = !is_male)
  expect_identical(predict(x_model, snps, sites = read$sites, seed = 1), wanted)
})

test_that("haploid calls need no alleles, and may be missing", {
  values <- replace(small$values, 1:2, NA)
  panel <- hpw_genotypes(values, small$sites$pos, phased = TRUE, haploid = 1:40 <= 10)
  expect_warning(own <- hpw_fit(panel), "2 missing alleles")
  expect_identical(own$contigs$haplotypes, 70L)
  expect_identical(hpw_sites(own), hpw_sites(hpw_fit(small$values, sites = small$sites$pos)))
})

test_that("an XSnpMatrix is coded and lies as a SnpMatrix does", {
  counts <- as.matrix(typed)
  snps <- snp_matrix(counts, "XSnpMatrix", diploid = rep(TRUE, 12))
  expect_identical(predict(model, snps, sites = typed$sites, seed = 1),
                   predict(model, counts, seed = 1))
  expect_identical(hpw_concordance(snps, counts), hpw_concordance(counts, counts))
})

test_that("calls keep the ploidy that their VCF has", {
  arrays <- hpw_simulate_intensities(200, 30, x_markers = 0.2, seed = 1)
  path <- tempfile(fileext = ".vcf")
  suppressWarnings(hpw_call(arrays, output = path, seed = 1))
  written <- hpw_read_genotypes(path)
  own <- hpw_genotypes(hpw_call(arrays, seed = 1))[written$sites$id, ]
  called <- !is.na(own$values)
  expect_gt(sum(own$haploid[called]), 500)
  expect_identical(own$haploid[called], written$haploid[called])
})
