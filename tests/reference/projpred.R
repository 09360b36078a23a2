# Writes projpred.json: rstanarm's draws, and what projpred makes of them.
# From the project's root: Rscript tests/reference/projpred.R
suppressMessages({library(rstanarm); library(projpred)})

case <- function(file, formula, family, prepare = identity) {
  data <- prepare(read.csv(file.path("tests/datasets", file), stringsAsFactors = TRUE))
  fit <- stan_glm(as.formula(formula), family, data, chains = 1, iter = 1600, warmup = 1000,
                  thin = 6, seed = 1, refresh = 0)
  search <- varsel(fit, method = "forward", nclusters = 1, nclusters_pred = 1, regul = 1e-10, thresh = 1e-14,
                   nterms_max = length(labels(terms(fit))), verbose = FALSE, seed = 1)
  path <- solution_terms(search)
  projected <- function(size) {
    draws <- as.matrix(project(fit, solution_terms = path[seq_len(size)], ndraws = 100,
                               regul = 1e-10, thresh = 1e-14, seed = 1))
    list(size = size, mean = as.list(colMeans(draws)), sd = as.list(apply(draws, 2, sd)))
  }
  list(data = file, formula = formula, family = family, draws = as.list(as.data.frame(fit)),
       path = path, projections = lapply(c(1, 3), projected))
}

cases <- list(
  case("mtcars.csv", "mpg ~ cyl + disp + hp + drat + wt + qsec + vs + am + gear + carb", "gaussian"),
  case("mtcars.csv", "mpg ~ cyl + wt + qsec + am + cyl:wt + wt:am", "gaussian",
       function(data) transform(data, cyl = factor(cyl))),
  case("pima.csv", "diabetes ~ npreg + glu + bp + skin + bmi + ped + age", "binomial"),
  case("mtcars.csv", "carb ~ hp + wt + qsec + drat + gear + disp", "poisson")
)
about <- paste("projpred", packageVersion("projpred"), "on 100 draws from rstanarm; see projpred.R.")
jsonlite::write_json(list(about = about, cases = cases), "tests/reference/projpred.json",
                     auto_unbox = TRUE, digits = I(9))
