# HAPWEAVE_COMMAND and HAPWEAVE_PLUGIN name the command line and the haplotype-clusters plugin.
# HAPWEAVE_LARGE=1 allows 3 GB.

options(hapweave.threads = 2)

extdata <- function(...) system.file("extdata", ..., package = "hapweave", mustWork = TRUE)

from_environment <- function(name) {
  skip_if(!nzchar(Sys.getenv(name)), paste(name, "is not set"))
  Sys.getenv(name)
}

# Runs the command line, and gives the table that it prints.
command <- function(...) {
  program <- from_environment("HAPWEAVE_COMMAND")
  lines <- system2(program, shQuote(c(..., "--seed", 7, "--quiet")), stdout = TRUE, stderr = FALSE)
  expect_null(attr(lines, "status"))
  if (length(lines) > 0) read.delim(text = lines, check.names = FALSE)
}

# Text has six decimals, or three digits of a small number.
expect_printed_as <- function(table, printed) {
  expect_named(table, names(printed))
  for (name in names(printed)) {
    if (is.double(table[[name]])) {
      expect_identical(is.na(table[[name]]), is.na(printed[[name]]))
      expect_lte(max(0, abs(table[[name]] - printed[[name]]), na.rm = TRUE), 1e-6)
    } else {
      expect_identical(as.character(table[[name]]), as.character(printed[[name]]))
    }
  }
}

expect_same_file <- function(path, other) {
  expect_identical(unname(tools::md5sum(path)), unname(tools::md5sum(other)))
}

expect_refused <- function(code, words, kind = "usage") {
  expect_error(code, words, class = paste0("hapweave_", kind, "_error"))
}

expect_plots <- function(x, ...) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  grDevices::dev.control("enable")
  expect_invisible(plot(x, ...))
  expect_gt(length(grDevices::recordPlot()[[1]]), 3)
}

snp_matrix <- function(counts, class = "SnpMatrix", ...) {
  skip_if_not_installed("snpStats")
  suppressMessages(loadNamespace("snpStats"))
  codes <- t(ifelse(is.na(counts), 0, counts + 1))
  methods::new(class, array(as.raw(codes), dim(codes), dimnames(codes)), ...)
}

panel_path <- extdata("panel.vcf.gz")
model <- hpw_fit(panel_path, extdata("chr20.map"), seed = 7)
truth <- hpw_read_genotypes(extdata("truth.vcf.gz"))
typed <- hpw_read_genotypes(extdata("typed.vcf.gz"))[, 1:12]
small <- hpw_read_genotypes(panel_path)[1:300, 1:40]
