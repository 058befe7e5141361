"""Expression, miRNA, methylation and radiomics: numbers for each sample and feature."""
