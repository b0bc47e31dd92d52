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

# as.character would name the sample 100000 "1e+05".
as_names <- function(values) {
  values <- plain_column(values)
  names <- as.character(values)
  if (is.double(values)) {
    whole <- which(values == round(values))
    names[whole] <- sprintf("%.0f", values[whole])
  }
  names
}

# An integer64 keeps its bits in a double, and as.numeric knows that only while bit64 is loaded.
from_integer64 <- function(values) {
  bytes <- writeBin(as.vector(unclass(values)), raw(), endian = "little")
  words <- matrix(readBin(bytes, "integer", 4 * length(values), 2, FALSE, "little"), 4)
  words[4, ] <- c(0:32767, NA, -32767:-1)[words[4, ] + 1]
  colSums(words * 65536^(0:3))
}

plain_column <- function(column) {
  if (inherits(column, "integer64")) {
    from_integer64(column)
  } else if (is.factor(column) || is.raw(column)) {
    as.character(column)
  } else {
    column
  }
}

# The row names of a data frame, unless they only number its rows.
own_row_names <- function(frame) Find(is.character, list(attr(frame, "row.names")))

# The columns that a job could read. It ignores those that it does not know.
columns_of <- function(frame) {
  is_plain <- function(column) is.atomic(column) && is.null(dim(column)) && !is.complex(column)
  columns <- lapply(Filter(is_plain, as.list(frame)), plain_column)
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
  if (is.data.frame(value)) {
    is_wide <- vapply(value, inherits, NA, "integer64")
    value[is_wide] <- lapply(value[is_wide], from_integer64)
    value <- as.matrix(value)
  }
  if (!is.matrix(value) || !typeof(value) %in% c("integer", "double", "logical", "raw") ||
        inherits(value, c("factor", "integer64"))) {
    refuse("`", name, "` must be a matrix of numbers")
  }
  if (length(value) == 0) refuse("`", name, "` is empty")
  value
}

# Writes a table to a file that lasts until the user's call returns.
temporary_table <- function(table, ...) {
  path <- tempfile(fileext = ".tsv")
  do.call(on.exit, list(call("unlink", path), add = TRUE), envir = sys.frame(user_frame()))
  old <- options(scipen = 100)
  on.exit(options(old))
  utils::write.table(table, path, sep = "\t", na = "", fileEncoding = "UTF-8", ...)
  path
}
