test_that("a file is read as its text says", {
  lines <- grep("^##", readLines(extdata("truth.vcf.gz")), invert = TRUE, value = TRUE)
  text <- read.delim(text = lines[1:301], colClasses = "character", check.names = FALSE)
  calls <- as.matrix(text[-(1:9)])
  own <- truth[1:300, ]
  expect_identical(own$sites$pos, as.integer(text$POS))
  expect_identical(own$samples, colnames(calls))
  haplotypes <- as.matrix(own, "haplotypes")
  expect_identical(paste0(haplotypes[, c(TRUE, FALSE)], "|", haplotypes[, c(FALSE, TRUE)]),
                   c(calls))
  expect_identical(c(as.matrix(own)), nchar(gsub("[0|]", "", c(calls))))
})

test_that("missing, haploid and unnamed calls come through", {
  path <- tempfile(fileext = ".vcf")
  writeLines(useBytes = TRUE, con = path, c(
    "##fileformat=VCFv4.2",
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tZo\u00eb\tb\tc\td",
    "X\t5\t.\tA\tC\t.\t.\t.\tGT\t0/1\t1\t./.\t1/."
  ))
  own <- hpw_read_genotypes(path)
  expect_identical(c(own$haploid), c(FALSE, TRUE, FALSE, FALSE))
  labels <- list("X:5:A:C", c("Zo\u00eb", "b", "c", "d"))
  expect_identical(as.matrix(own), matrix(c(1L, 2L, NA, NA), 1, dimnames = labels))
})

test_that("every type and layout of a matrix gives the same model", {
  tags <- function(panel, ...) hpw_tag(hpw_fit(panel, ..., seed = 1), 5, seed = 1)
  wanted <- tags(small)
  for (type in c("double", "logical", "raw")) {
    values <- small$values
    storage.mode(values) <- type
    expect_identical(tags(values, sites = small$sites), wanted)
  }
  expect_identical(tags(as.data.frame(small$values), sites = small$sites), wanted)
  expect_identical(tags(hpw_genotypes(t(small$values), small$sites, NULL, TRUE, TRUE)), wanted)
  factors <- data.frame(as.list(small$sites), stringsAsFactors = TRUE)
  expect_identical(tags(small$values, sites = factors), wanted)
  expect_identical(hpw_fit(small$values, sites = small$sites)$samples, small$samples)
})

test_that("a SnpMatrix counts its second allele", {
  counts <- as.matrix(typed)
  counts[3, 2] <- NA
  snps <- snp_matrix(counts)
  expect_equal(t(methods::as(snps, "numeric")), counts)
  wanted <- predict(model, counts, seed = 1)
  expect_identical(predict(model, snps, sites = typed$sites, seed = 1), wanted)
  map <- with(typed$sites, data.frame(
    chromosome = chrom, snp.name = id, position = pos, allele.1 = ref, allele.2 = alt
  ))
  plink <- list(genotypes = snps, map = map)
  expect_identical(predict(model, plink, seed = 1), wanted)
  expect_identical(as.matrix(hpw_genotypes(plink)[2:4, 2:3]), counts[2:4, 2:3])
  expect_refused(predict(model, snps), "which allele")
})

test_that("sites and samples are picked by index, name or place", {
  wanted <- as.matrix(truth, "haplotypes")[c(9, 4), 5:6]
  for (sites in list(c(9, 4), truth$sites$id[c(9, 4)], truth$sites[c(9, 4), c("chrom", "pos")])) {
    expect_identical(as.matrix(truth[sites, truth$samples[3]], "haplotypes"), wanted)
  }
  expect_identical(dim(truth[-1, ]), c(3925L, 202L))
  expect_refused(truth["rs0", ], "no such site: rs0")
  expect_output(print(typed), "Unphased genotypes of 12 samples at 126 sites")
})

test_that("a matrix that could be misread is refused", {
  expect_refused(hpw_fit(small$values, sites = small$sites[300:1, ]), "other rows")
  expect_refused(hpw_fit(t(small$values), sites = small$sites), "transposed")
  expect_refused(hpw_fit(small$values[, 1:3], sites = small$sites), "pairs")
  expect_refused(hpw_fit(small$values), "needs `sites`")
  expect_refused(predict(model, small$values, sites = small$sites), "`phased`")
  expect_refused(predict(model, unname(as.matrix(typed))), "row names")
  expect_refused(predict(model, as.matrix(typed) + 0.5), "not a whole number", "input")
})

test_that("a matrix may have more than 2^31 cells", {
  from_environment("HAPWEAVE_LARGE")
  values <- raw(2^31 + 2^16)
  dim(values) <- c(2^15 + 1, 2^16)
  values[2^15 + 1, 2^16 - 0:999] <- as.raw(1)
  tags <- hpw_tag(hpw_fit(values, sites = seq_len(nrow(values)), model = "markov"), 1, "even")
  expect_equal(c(tags$pos, tags$maf), c(2^15 + 1, 1000 / 2^16))
})

test_that("a file can be told which chromosome is X", {
  paths <- paste0(tempfile(), c(".ped", ".map"))
  writeLines(c("f a 0 0 1 0 A A", "f b 0 0 2 0 A C"), paths[1])
  writeLines("23 rs1 0 100", paths[2])
  expect_identical(hpw_read_genotypes(paths[1])$sites$chrom, "23")
  file <- hpw_file(paths[1], chromosomes = c("23" = "X"))
  own <- hpw_read_genotypes(file)
  expect_identical(c(own$haploid), c(TRUE, FALSE))
  expect_identical(own$sites$chrom, "X")
})
