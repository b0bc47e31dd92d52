test_that("a wrong type or an empty value is a condition", {
  wrong <- list(
    NULL, NA, NA_character_, "", character(), 1:3, list(), list(1, 2), sum, quote(x), globalenv(),
    matrix(0L, 0, 0), matrix("a", 2, 2), matrix(list(), 2, 2), matrix(1i, 2, 2),
    data.frame(), raw(3),
    structure("a", class = "hpw_model"), structure(list(handle = 1), class = "hpw_model"),
    structure(list(), class = "hpw_genotypes"), structure(raw(9), class = "hpw_clusters")
  )
  for (value in wrong) {
    expect_error(hpw_fit(value), class = "hapweave_error")
    expect_error(hpw_fit(small$values, sites = value), class = "hapweave_error")
    expect_error(hpw_tag(value, 1), class = "hapweave_error")
    expect_error(hpw_predict(model, value), class = "hapweave_error")
    expect_error(hpw_call(value), class = "hapweave_error")
    expect_error(hpw_call(list(value, value)), class = "hapweave_error")
    expect_error(hpw_score(value), class = "hapweave_error")
    expect_error(hpw_sites(value), class = "hapweave_error")
    expect_error(hpw_tag(model, value), class = "hapweave_error")
  }
  expect_refused(hpw_tag(model, 1, seed = -1), "`seed`")
  expect_refused(hpw_tag(model, 1, threads = NA), "`threads`")
  expect_refused(hpw_tag(model, 1, "even", 5), "needs a name")
  expect_refused(hpw_power(0.1), "needs a name")
  expect_refused(hpw_tag(model, 1, drawz = 5), "unknown parameter drawz.*draws")
  failure <- expect_refused(hpw_fit("absent.vcf"), "absent.vcf", "io")
  expect_identical(conditionCall(failure), quote(hpw_fit("absent.vcf")))
})

test_that("a stale, foreign or damaged pointer is a condition", {
  own <- hpw_fit(small)
  bytes <- serialize(own, NULL)
  .Call(hapweave:::C_release, own$handle)
  expect_refused(hpw_sites(own), "stale")
  for (pointer in list(methods::new("externalptr"), hapweave:::C_release$address)) {
    own$handle <- pointer
    expect_refused(hpw_sites(own), "stale")
  }
  at <- grepRaw("\x89HW", bytes, fixed = TRUE)
  bytes[at + 20:40] <- as.raw(0)
  expect_error(hpw_sites(unserialize(bytes)), class = "hapweave_input_error")
})

test_that("the library's warnings are R's", {
  expect_warning(hpw_tag(small, 290, "ldselect"), "tags", class = "hapweave_warning")
  before <- options(warn = 2)
  on.exit(options(before))
  expect_true(tryCatch(hpw_tag(small, 290, "ldselect"), warning = function(own) TRUE))
})

test_that("an interrupt or a time limit stops a job, and R sees which", {
  skip_on_os("windows")
  endless <- function() hpw_evaluate(model, count = 50, splits = 1000)
  system(paste("(sleep 1; kill -INT", Sys.getpid(), ")"), wait = FALSE)
  expect_identical(tryCatch(endless(), interrupt = function(own) "stopped"), "stopped")
  limited <- function() {
    setTimeLimit(elapsed = 0.5)
    on.exit(setTimeLimit())
    endless()
  }
  expect_error(limited(), "time limit")
  expect_identical(nrow(hpw_tag(model, 2, "even")), 2L)
})

test_that("a result behaves as ordinary vectors do, before and after it is converted", {
  fresh <- function() {
    hpw_call(hpw_simulate_intensities(300, 9, x_markers = 0.2, seed = 1), seed = 1)
  }
  plain <- unserialize(serialize(fresh(), NULL))
  own <- fresh()
  gc()
  for (name in c("genotypes", "p_ab")) {
    expect_identical(own[[name]][300:1, c(9, 2)], plain[[name]][300:1, c(9, 2)])
    changed <- own[[name]]
    changed[5] <- 7L
    expect_identical(changed, replace(plain[[name]], 5, 7L))
    expect_identical(sum(own[[name]], na.rm = TRUE), sum(plain[[name]], na.rm = TRUE))
  }
  expect_false(any(is.nan(own$marker_report$hwe_p)))
  names <- own$marker_report$snp
  names[2] <- ""
  expect_identical(names[1:3], c("snp1", "", "snp3"))
  expect_identical(own, plain)
})

test_that("no input matrix is copied", {
  values <- array(small$values, c(300, 8e4))
  signals <- array(as.double(values[1:2^22]), c(2^12, 2^10))
  growth <- function(code) {
    before <- gc(reset = TRUE)["Vcells", "used"]
    force(code)
    8 * (gc()["Vcells", "max used"] - before)
  }
  expect_lt(growth(hpw_fit(values, sites = small$sites, model = "markov")), object.size(values) / 8)
  calling <- growth(suppressWarnings(hpw_call(list(signals, signals), caller = "per-sample")))
  expect_lt(calling, object.size(signals) / 8)
})

test_that("another package calls the C API, and gets R's numbers", {
  library <- tempfile()
  dir.create(file.path(library, "source"), recursive = TRUE)
  file.copy(test_path("linking"), file.path(library, "source"), recursive = TRUE)
  before <- Sys.getenv("R_TESTS")
  Sys.setenv(R_TESTS = "")
  on.exit(Sys.setenv(R_TESTS = before))
  utils::install.packages(file.path(library, "source", "linking"), library, NULL,
                          type = "source", quiet = TRUE)
  gains <- loadNamespace("linking", library)$gains
  expect_identical(gains(unserialize(serialize(model, NULL)), 7), hpw_tag(model, 10, seed = 7)$gain)
  expect_identical(gains(panel_path, 7), hpw_tag(panel_path, 10, seed = 7)$gain)
  expect_refused(gains(1, 7), "a model from hpw_fit")
})
