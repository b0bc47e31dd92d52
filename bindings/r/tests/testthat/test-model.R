on_panel <- c("--panel", panel_path, "--map", extdata("chr20.map"))

test_that("a file and a matrix give the model that the command line saves", {
  paths <- tempfile(c("command", "file"), fileext = ".hwm")
  command("fit", on_panel, "-o", paths[1])
  expect_same_file(hpw_save(model, paths[2]), paths[1])
  map <- read.table(extdata("chr20.map"), col.names = c("chrom", "id", "cm", "pos"))
  from_memory <- hpw_fit(hpw_read_genotypes(panel_path), map, seed = 7)
  expect_identical(hpw_rates(from_memory), hpw_rates(hpw_fit(paths[1])))
})

test_that("comparisons, likelihoods and draws are the command line's", {
  comparison <- hpw_compare(model, c("markov", "greedy1"), folds = 2, seed = 7)
  printed <- command("compare", on_panel, "--models=markov,greedy1", "--folds=2")
  expect_printed_as(comparison, printed)
  expect_plots(comparison)
  printed <- command("likelihood", on_panel, "--targets", extdata("truth.vcf.gz"))
  expect_printed_as(hpw_likelihood(model, truth[, 1:5]), printed[1:10, ])
  printed <- command("sample", on_panel, "--count", 6)
  drawn <- as.matrix(simulate(model, 3, seed = 7), "haplotypes")
  expect_identical(unname(drawn), unname(as.matrix(printed[-(1:5)])))
})

test_that("logLik sums new haplotypes, or cross-validates", {
  own <- hpw_fit(small, model = "hmm2", starts = 1, seed = 3)
  others <- truth[1:300, 1:4]
  expect_equal(c(logLik(own, others$values)), sum(hpw_likelihood(own, others)$log_likelihood))
  expect_identical(stats::nobs(logLik(own, others)), 8L)
  expect_equal(c(logLik(own)), -80 * log(2) * hpw_compare(small, "hmm2", starts = 1, seed = 3)$bits)
})

test_that("set.seed governs the default seed, and threads change nothing", {
  draw <- function(state, ...) {
    set.seed(state)
    rowSums(simulate(model, 2, ...)$values)
  }
  expect_identical(draw(1, threads = 1), draw(1, threads = 3))
  expect_false(identical(draw(1), draw(2)))
  expect_identical(draw(1, seed = 5), draw(2, seed = 5))
})

test_that("a model survives saveRDS, collection and forking", {
  rates <- hpw_rates(model)
  path <- tempfile()
  for (version in 2:3) {
    saveRDS(model, path, version = version)
    saveRDS(readRDS(path), path)
    restored <- readRDS(path)
    expect_identical(hpw_rates(restored), rates)
    gc()
    expect_identical(hpw_rates(unserialize(serialize(restored, NULL))), rates)
  }
  skip_on_os("windows")
  work <- function(seed) list(predict(model, typed, seed = seed), hpw_fit(small, seed = seed))
  forked <- parallel::mclapply(1:2, work, mc.cores = 2)
  for (seed in 1:2) {
    here <- work(seed)
    expect_identical(forked[[seed]][[1]], here[[1]])
    expect_identical(hpw_rates(forked[[seed]][[2]]), hpw_rates(here[[2]]))
  }
})

test_that("a model is shown", {
  expect_output(print(model), "ls-het: 300 samples at 3,926 sites")
  expect_output(print(summary(model)), "1000226 +1499921")
  expect_plots(model)
  expect_identical(hpw_sites(model), truth$sites)
})

test_that("a plugin adds a model", {
  expect_refused(hpw_load_plugins(panel_path), "panel.vcf.gz", "plugin")
  path <- from_environment("HAPWEAVE_PLUGIN")
  before <- hpw_methods()$name
  expect_length(hpw_load_plugins(path), 1)
  expect_length(hpw_load_plugins(path), 1)
  own <- hpw_fit(small, model = setdiff(hpw_methods()$name, before))
  expect_output(print(own), "of the plugin")
  expect_identical(logLik(unserialize(serialize(own, NULL)), small), logLik(own, small))
  expect_setequal(hpw_check_plugin(path)$result, "pass")
})

test_that("a panel of counts is phased, and keeps its genotypes", {
  counts <- as.matrix(small)
  expect_warning(own <- hpw_fit(counts, sites = small$sites), "phas", class = "hapweave_warning")
  expect_identical(as.matrix(hpw_haplotypes(own)), counts)
  expect_equal(hpw_haplotypes(hpw_fit(small))$values, small$values)
})
