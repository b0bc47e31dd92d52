arrays <- hpw_simulate_intensities(200, 50, noise = 0.3, seed = 7)
calls <- list(pooled = hpw_call(arrays, seed = 7), m3 = hpw_call(arrays, caller = "m3", seed = 7))

test_that("filter sets are the command line's", {
  folder <- tempfile()
  command("simulate-intensities", "--set=markers=200", "--set=noise=0.3", "-o", folder)
  path <- file.path(folder, c("intensities.tsv.gz", "markers.tsv", "truth.tsv.gz"))
  printed <- command("multifilter", "--intensities", path[1], "--markers", path[2],
                     "--truth", path[3])
  tables <- lapply(path, read.delim)
  study <- hpw_multifilter(tables[[1]], tables[[2]], truth = tables[[3]], seed = 7)
  expect_printed_as(study$sets, printed)
})

test_that("the recommended filters give their own figures, and a mask hides points", {
  mask <- data.frame(snp = "snp2", sample = NA)
  study <- function(truth) {
    hpw_multifilter(arrays, truth = truth, mask = mask, min_hwe_p = 0, seed = 7)
  }
  own <- study(arrays$genotypes)
  expect_identical(study(arrays$genotypes[200:1, ])$sets, own$sets)
  filtered <- hpw_call(arrays, filters = own$filters, mask = mask, seed = 7)
  expect_equal(filtered$summary$call_rate, own$recommended$call_rate)
  expect_true(all(is.na(filtered$genotypes["snp2", ])))
  expect_output(print(own), "1,080 filter sets.*min_confidence")
  expect_output(print(summary(own)), "hardy_weinberg")
  expect_plots(own)
})

test_that("concordance is what R counts, whatever form the sets have", {
  own <- hpw_concordance(calls, arrays$genotypes)
  rows <- own$concordance[own$concordance$reference == "truth", ]
  counted <- vapply(calls, function(set) mean(set$genotypes == arrays$genotypes, na.rm = TRUE), 0)
  expect_equal(rows$concordance[match(names(calls), rows$calls)], unname(counted))
  shuffled <- list(pooled = calls$pooled, m3 = calls$m3$genotypes[200:1, 50:1])
  expect_equal(hpw_concordance(shuffled, arrays$genotypes)$concordance, own$concordance)
  expect_output(print(own), "m3 +pooled")
  expect_refused(hpw_concordance(calls, arrays$genotypes[-1, ] + 0.5), "0, 1, 2 or NA")
})

test_that("power is the command line's, and falls with wrong calls", {
  compared <- hpw_power(calls = calls, truth = arrays$genotypes, relative_risk = 2)
  expect_setequal(compared$calls, names(calls))
  expect_lt(mean(compared$power), mean(compared$ideal_power))
  expect_refused(hpw_power(samples = 1000), "`cases`")
  own <- hpw_power(frequency = 0.01, relative_risk = 4, error = c(0, 0.01))
  printed <- command("power", "--frequency=0.01", "--relative-risk=4", "--error=0,0.01")
  expect_printed_as(own, printed)
})
