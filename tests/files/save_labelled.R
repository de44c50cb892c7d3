# Saves a.csv again in the formats that R and haven write.
plain <- read.csv("a.csv", na.strings = "", encoding = "UTF-8")
plain$visit <- as.Date(plain$visit)
save(plain, file = "plain.RData")
haven::write_xpt(plain, "plain.xpt")
suppressWarnings(haven::write_sas(plain, "plain.sas7bdat"))
saveRDS(transform(plain, sex = factor(sex), region = factor(region)), "factors.rds")
saveRDS(glm(died ~ age, binomial, plain), "model.rds")

coded <- function(values, levels, ...) {
  haven::labelled(match(values, levels), setNames(seq_along(levels), levels), ...)
}
cities <- c("Z\u00fcrich", "Gen\u00e8ve", "S\u00e3o Paulo")
table <- tibble::as_tibble(plain)
table$sex <- coded(plain$sex, c("female", "male"), label = "Sex at birth")
table$region <- coded(plain$region, cities)
table$died <- haven::labelled(plain$died, c(alive = 0L, dead = 1L))
table$bmi <- haven::labelled(replace(plain$bmi, is.na(plain$bmi), 88), c(Refused = 88))
haven::write_dta(table, "labelled.dta")
table$bmi <- haven::labelled_spss(unclass(table$bmi), c(Other = 88), na_values = 88)
haven::write_sav(table, "labelled.sav")
table$tags <- as.list(table$age)
saveRDS(table, "labelled.rds")
