\name{hpw_methods}
\alias{hpw_methods}
\alias{hpw_load_plugins}
\alias{hpw_check_plugin}
\title{Methods, Parameters and Plugins}
\description{Lists the methods and jobs with their parameters, and adds methods from plugins.}
\usage{
hpw_methods()

hpw_load_plugins(paths)

hpw_check_plugin(path, ..., seed = NULL, threads = NULL)
}
\arguments{
  \item{paths, path}{Shared libraries that are hapweave plugins. Their code runs in this process.}
  \item{...}{Parameters of the plugin's methods.}
  \item{seed, threads}{See \link{hapweave-package}.}
}
\details{
  A loaded plugin's methods can be named in any job until \R ends. A saved model never loads one itself.
}
\value{
  \code{hpw_methods} gives a data frame of \code{kind}, \code{name}, \code{parameter}, \code{default} and
  \code{description}. A row without a parameter describes the method.

  \code{hpw_load_plugins} gives the paths of all loaded plugins, invisibly. \code{hpw_check_plugin} gives a data
  frame with the \code{result} of each check of a method's contract.
}
\examples{
methods <- hpw_methods()
subset(methods, kind == "selector" & is.na(parameter), name)
subset(methods, name == "ldselect", c(parameter, default))

try(hpw_load_plugins("no such plugin.so"))
}
