"""VCF, MAF and ANNOVAR files, read into per-gene features. docs/variants.md states the rules."""

from siteapp.intake.variants.formats import is_variant_file
from siteapp.intake.variants.merging import VariantCounts
from siteapp.intake.variants.reading import read_variants

__all__ = ["VariantCounts", "is_variant_file", "read_variants"]
