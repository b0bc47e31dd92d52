# Checking arguments, and giving them the form that the shim takes. NULL stays NULL.

paths_item <- function(value, name) {
  is_paths <- is.character(value) && length(value) > 0 && !anyNA(value) && !is.matrix(value)
  if (!is.null(value) && !(is_paths && all(nzchar(value)))) {
    refuse("`", name, "` must be the path of a file")
  }
  value
}

path_item <- function(value, name) {
  if (length(value) > 1) refuse("`", name, "` must be the path of one file")
  paths_item(value, name)
}

# An output that comes on request: TRUE for the result, or a file.
request_item <- function(value, name) {
  if (is.logical(value)) flag(value, name) else path_item(value, name)
}

text_columns <- c("snp", "sample", "sex", "gender", "ref", "alt", "allele_a", "allele_b")

# The columns that a job could read. It ignores those that it does not know.
columns_of <- function(frame) {
  is_plain <- function(column) is.atomic(column) && is.null(dim(column)) && !is.complex(column)
  plain <- function(column) {
    if (inherits(column, "integer64")) {
      as.numeric(column)
    } else if (is.factor(column) || is.raw(column)) {
      as.character(column)
    } else {
      column
    }
  }
  columns <- lapply(Filter(is_plain, as.list(frame)), plain)
  # read.table takes a column of only F, T or NA as logical.
  is_text <- tolower(names(columns)) %in% text_columns & vapply(columns, is.logical, NA)
  columns[is_text] <- lapply(columns[is_text], function(own) c("F", "T")[own + 1])
  columns
}

table_item <- function(value, name) {
  if (is.data.frame(value)) {
    return(columns_of(value))
  }
  if (!is.null(value) && !is.character(value)) {
    refuse("`", name, "` must be a data frame or the path of a file")
  }
  path_item(value, name)
}

is_snp_matrix <- function(value) inherits(value, "SnpMatrix")

matrix_item <- function(value, name) {
  if (is.data.frame(value)) value <- as.matrix(value)
  if (!is.matrix(value) || !typeof(value) %in% c("integer", "double", "logical", "raw") ||
        inherits(value, c("factor", "integer64"))) {
    refuse("`", name, "` must be a matrix of numbers")
  }
  if (length(value) == 0) refuse("`", name, "` is empty")
  value
}

# Writes a table to a file that lasts until the calling function returns.
temporary_table <- function(table, ..., frame = parent.frame()) {
  path <- tempfile(fileext = ".tsv")
  do.call(on.exit, list(call("unlink", path), add = TRUE), envir = frame)
  old <- options(scipen = 100)
  on.exit(options(old))
  utils::write.table(table, path, sep = "\t", na = "", fileEncoding = "UTF-8", ...)
  path
}
