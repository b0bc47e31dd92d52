# What bit64 makes of whole numbers from 0 to 2^53, or of NA.
integer64 <- function(values) {
  bytes <- outer(256^(0:7), values, function(unit, value) value %/% unit %% 256)
  bytes[, is.na(values)] <- c(rep(0, 7), 128)
  structure(readBin(as.raw(bytes), "double", length(values), endian = "little"),
            class = "integer64")
}

arrays <- hpw_simulate_intensities(60, 20, x_markers = 0.3, seed = 1)

test_that("names that stand in another order are refused", {
  counts <- as.matrix(typed)
  map <- data.frame(typed$sites[-3], row.names = typed$sites$id)
  expect_identical(hpw_genotypes(counts, map)$sites$id, typed$sites$id)
  expect_refused(hpw_genotypes(counts, map[126:1, ]), "other rows")
  expect_refused(hpw_genotypes(counts, map, rev(typed$samples)), "other places")
  odds <- list(p_aa = counts == 0, p_ab = counts == 1, p_bb = (counts == 2)[, 12:1])
  turned <- hpw_genotypes(t(counts), map, transposed = TRUE)
  expect_refused(predict(model, turned, probabilities = odds), "other places")
})

test_that("columns that are not a sample's two haplotypes are not paired", {
  carriers <- pmin(as.matrix(small), 1L)
  expect_refused(hpw_fit(carriers, sites = small$sites), "`phased`")
  expect_refused(hpw_likelihood(model, carriers), "`phased`")
  expect_length(hpw_fit(carriers, sites = small$sites, phased = TRUE)$samples, 20)
  expect_length(hpw_fit(as.data.frame(unname(small$values)), sites = small$sites)$samples, 40)
  apart <- small$values[, order(rep(1:2, 40))]
  expect_refused(hpw_fit(apart, sites = small$sites, phased = TRUE), "adjacent")
})

test_that("samples match by row names, or by a column of any name", {
  report <- function(samples) {
    suppressWarnings(hpw_call(arrays, samples = samples, seed = 1))$sample_report
  }
  wanted <- report(arrays$samples)
  shuffled <- arrays$samples[c(2:20, 1), ]
  expect_false(identical(report(data.frame(sex = shuffled$sex)), wanted))
  expect_identical(report(data.frame(sex = shuffled$sex, row.names = shuffled$sample)), wanted)
  expect_identical(report(data.frame(Sample_ID = shuffled$sample, sex = shuffled$sex)), wanted)
})

test_that("the channels X and Y are A and B, in either order", {
  expect_identical(hpw_call(list(Y = arrays$b, X = arrays$a), seed = 1),
                   hpw_call(arrays[c("a", "b")], seed = 1))
})

test_that("numbers, factors and integer64 mean what they show", {
  signals <- data.frame(
    snp = rownames(arrays$a), sample = rep(2e11 + 0:19, each = 60),
    a = replace(round(1000 * c(arrays$a)), 5, NA), b = round(1000 * c(arrays$b))
  )
  wanted <- hpw_call(signals, seed = 1)
  expect_identical(colnames(wanted$genotypes)[1], "200000000000")
  wide <- list2DF(c(signals[1], lapply(signals[-1], integer64)))
  expect_identical(hpw_call(wide, seed = 1), wanted)
  counts <- unname(as.matrix(typed))
  expect_identical(hpw_genotypes(counts, typed$sites, 1:12 * 1e5)$samples[1], "100000")
  for (type in list(factor, as.character, integer64)) {
    sites <- typed$sites
    sites$pos <- type(sites$pos)
    expect_equal(hpw_genotypes(counts, sites)$sites, typed$sites)
    expect_identical(truth[sites, ], truth[typed$sites, ])
  }
})

test_that("genotypes have names, and a name that fits several sites picks none", {
  expect_identical(dimnames(small), dimnames(as.matrix(small)))
  expect_identical(utils::head(small, 2), small[1:2, ])
  sites <- data.frame(chrom = 1, pos = c(5, 5, 1e5), id = ".", ref = "A", alt = c("C", "G", "T"))
  own <- hpw_genotypes(rbind(a = 0:1, b = 1:2, c = 2:1), sites)
  expect_refused(own[".", ], "more than one site")
  expect_refused(own[sites[2, 1:2], ], "more than one site")
  expect_identical(own[sites[3:2, ], ], own[c("c", "b"), ])
  expect_identical(own[c(1, 1), ][sites[1, ], ]$values, own[1, ]$values)
})

test_that("lists of sites may be factors or genotypes, and what is lacking is named", {
  tags <- function(...) hpw_tag(small, 3, ..., seed = 1)
  wanted <- tags(include = small$sites$id[7])
  expect_identical(tags(include = factor(small$sites$id[7])), wanted)
  expect_identical(tags(include = small[7, ]), wanted)
  expect_refused(tags(populations = rep(c("a", "b"), 20)), "samples as its names")
  expect_refused(hpw_tag(small$values, 3, sites = small$sites), "hpw_genotypes")
})

test_that("a path that is not ASCII names the same file as in R, even in the C locale", {
  skip_on_os("windows")
  before <- Sys.getlocale("LC_CTYPE")
  on.exit(Sys.setlocale("LC_CTYPE", before))
  Sys.setlocale("LC_CTYPE", "C")
  path <- paste0(tempfile(), rawToChar(as.raw(c(0xc3, 0xab))), ".hwm")
  hpw_save(hpw_fit(small), path)
  expect_true(file.exists(path))
  expect_identical(hpw_fit(path)$samples, small$samples)
})
