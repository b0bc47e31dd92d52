test_that("predictions are the command line's", {
  paths <- tempfile(c("command", "r"), fileext = ".vcf")
  targets <- extdata("typed.vcf.gz")
  command("predict", "--panel", panel_path, "--map", extdata("chr20.map"), "--targets", targets,
          "--region=20:1-1030000", "-o", paths[1])
  written <- hpw_predict(model, targets, region = "20:1-1030000", output = paths[2], seed = 7)
  expect_same_file(paths[2], paths[1])
  expect_refused(as.matrix(written), "written to")
  fields <- as.matrix(read.table(paths[1])[9 + 1:12])
  dosages <- predict(model, typed, region = "20:1-1030000", seed = 7)
  expect_lte(max(abs(dosages - as.numeric(sub(".*:", "", fields)))), 0.00501)
})

test_that("a named matrix with missing calls is imputed well", {
  counts <- as.matrix(typed)
  counts[cbind(1:12 * 10, 1:12)] <- NA
  prediction <- hpw_predict(model, counts, site_report = TRUE, seed = 1)
  wanted <- as.matrix(truth[, 1:12])
  expect_identical(dimnames(prediction$dosages), dimnames(wanted))
  expect_gt(cor(c(prediction$dosages), c(wanted)), 0.97)
  halves <- predict(model, counts, "haplotype_dosages", seed = 1)
  expect_identical(c(halves[, c(TRUE, FALSE)] + halves[, c(FALSE, TRUE)]), c(as.matrix(prediction)))
  expect_identical(prediction$site_report$id, rownames(counts))
  expect_identical(sum(summary(prediction)$imputed$sites), nrow(wanted) - nrow(counts))
  expect_output(print(prediction), "12 samples at 3,926 sites")
  expect_plots(prediction)
})

test_that("calls go on to prediction, where their probabilities help", {
  whole <- hpw_read_genotypes(extdata("typed.vcf.gz"))[, 1:60]
  arrays <- hpw_simulate_intensities(genotypes = whole, noise = 0.5, seed = 1)
  calls <- hpw_call(arrays, min_call_rate = 0, seed = 1)
  at_tags <- function(targets, ...) predict(model, targets, ..., seed = 1)[whole$sites$id, ]
  settled <- at_tags(calls, probabilities = TRUE)
  error <- function(dosages) mean((dosages - as.matrix(whole))^2)
  expect_lt(error(settled), error(at_tags(calls)))
  matrices <- calls[c("p_bb", "p_ab", "p_aa")]
  expect_identical(at_tags(calls$genotypes, probabilities = matrices), settled)
  expect_refused(at_tags(calls$genotypes, probabilities = TRUE), "p_aa")
})

test_that("regions with their seams give the rows of a single run", {
  counts <- as.matrix(truth)[c(TRUE, FALSE, FALSE), 1:6]
  halves <- function(...) predict(model, counts, "haplotype_dosages", ...)
  regions <- hpw_regions(model, counts, typed_sites = 500)$region
  expect_gt(length(regions), 1)
  seams <- lapply(regions, function(own) hpw_seams(model, counts, region = own, seed = 1))
  parts <- lapply(regions, function(own) halves(region = own, seams = seams, seed = 1))
  expect_identical(do.call(rbind, parts), halves(seed = 1))
  joined <- do.call(rbind, seams)
  expect_refused(halves(region = regions[2], seams = joined, seed = 2), "another seed", "input")
  expect_refused(hpw_seams(model, counts), "`seed`")
})
