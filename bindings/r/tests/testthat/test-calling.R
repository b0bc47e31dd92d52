arrays <- hpw_simulate_intensities(300, 40, x_markers = 0.1, seed = 7)
calls <- hpw_call(arrays, samples = arrays$samples, save_clusters = TRUE, seed = 7)

test_that("calls from matrices, a data frame and files are the command line's", {
  folder <- tempfile()
  command("simulate-intensities", "--set=markers=300", "--set=samples=40", "-o", folder)
  path <- file.path(folder, c("intensities.tsv.gz", "markers.tsv"))
  printed <- command("call", "--intensities", path[1], "--markers", path[2])
  markers <- read.delim(path[2])
  own <- hpw_call(read.delim(path[1]), markers, seed = 7)
  cells <- cbind(printed$snp, printed$sample)
  expect_identical(own$genotypes[cells], match(printed$genotype, c("AA", "AB", "BB")) - 1L)
  expect_lte(max(abs(own$p_ab[cells] - printed$p_ab)), 1e-4)
  expect_identical(hpw_call(path[1], markers, seed = 7), own)
})

test_that("calls are right, and missing signals are not called", {
  expect_identical(dimnames(calls$genotypes), list(arrays$markers$snp, arrays$samples$sample))
  expect_gt(mean(calls$genotypes == arrays$genotypes, na.rm = TRUE), 0.99)
  counts <- lapply(arrays[c("a", "b")], function(own) array(as.integer(1000 * own), dim(own)))
  counts$a[2, 3] <- NA
  own <- hpw_call(counts, arrays$markers, seed = 7)
  expect_identical(which(is.na(own$genotypes[1:20, ])), 42L)
  mixed <- list(B = counts$b + 0, A = counts$a)
  expect_identical(hpw_call(mixed, arrays$markers, seed = 7), own)
})

test_that("markers and samples match by name", {
  own <- hpw_call(arrays[c("a", "b")], arrays$markers[300:1, ], arrays$samples[40:1, ], seed = 7)
  expect_identical(own$genotypes, calls$genotypes)
  expect_identical(own$sample_report, calls$sample_report)
  expect_warning(hpw_call(arrays, samples = arrays$samples[-2, ]), "lacks 1, such as sample2")
  expect_refused(hpw_call(list(arrays$a, arrays$b[300:1, ])), "differ in their names")
  expect_refused(hpw_call(arrays, known = arrays$genotypes[, -1]), "differ in shape")
  twice <- data.frame(snp = "x", sample = c(1, 1), a = 1, b = 2)
  expect_refused(hpw_call(twice), "row 2 repeats")
})

test_that("a table of samples means what its file does", {
  names <- arrays$samples$sample
  path <- tempfile(fileext = ".csv")
  writeLines(c("Sample,Subject,Sex,Father ID,Mother ID", paste(
    names, c(names[-40], names[39]), "F", c(names[2], rep(0, 39)), c(names[3], rep(0, 39)),
    sep = ","
  )), path)
  signals <- data.frame(
    snp = rownames(arrays$a), sample = rep(names, each = 300), a = c(arrays$a), b = c(arrays$b)
  )
  write.csv(signals, long <- tempfile(fileext = ".csv"), row.names = FALSE)
  reports <- function(...) suppressWarnings(hpw_call(..., seed = 1))[c("summary", "sample_report")]
  expect_equal(reports(signals, NULL, read.csv(path)), reports(long, NULL, path), tolerance = 1e-5)
  expect_identical(reports(long, NULL, read.csv(path)), reports(long, NULL, path))
})

test_that("saved clusters call one sample", {
  one <- lapply(arrays[c("a", "b")], function(own) own[, 5, drop = FALSE])
  own <- predict(unserialize(serialize(calls$clusters, NULL)), one, arrays$markers, arrays$samples)
  expect_gt(mean(own$genotypes == calls$genotypes[, 5], na.rm = TRUE), 0.99)
})

test_that("a parameter may share its name with an argument", {
  by <- function(rule) hpw_call(arrays, caller = "m3", params = list(reference = rule))
  expect_s3_class(by("apr"), "hpw_calls")
  expect_refused(by("no \"such\"\n\\ rule"), "no \"such\"")
})

test_that("calls are shown", {
  expect_output(print(summary(calls)), "40 samples at 300 markers.*heterozygosity")
  expect_plots(calls)
  expect_plots(calls, 3)
  expect_plots(calls, "snp3", arrays, main = "A title")
})
