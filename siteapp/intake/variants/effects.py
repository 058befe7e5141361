"""Whether a variant changes its protein, according to an annotation that came with it.

The gene models hold no bases, so this is the one fact that has to come from outside.
"""

import re
import unicodedata
from typing import Literal

Effect = Literal["changing", "synonymous", "other"]

# MAF classes, Sequence Ontology terms (VEP, SnpEff) and ANNOVAR's words, by `_plain`.
_WORDS: dict[Effect, str] = {
    "changing": """
        missensemutation nonsensemutation nonstopmutation frameshiftdel frameshiftins inframedel
        inframeins splicesite translationstartsite startcodonsnp startcodondel startcodonins
        stopcodondel stopcodonins missense nonsense frameshift
        missensevariant stopgained stoplost startlost frameshiftvariant inframeinsertion
        inframedeletion disruptiveinframeinsertion disruptiveinframedeletion
        conservativeinframeinsertion conservativeinframedeletion proteinalteringvariant
        initiatorcodonvariant spliceacceptorvariant splicedonorvariant
        nonsynonymoussnv stopgain stoploss startloss stopgainsnv stoplosssnv frameshiftinsertion
        frameshiftdeletion frameshiftsubstitution nonframeshiftinsertion nonframeshiftdeletion
        nonframeshiftsubstitution splicing
    """,
    "synonymous": """
        silent synonymous synonymousvariant stopretainedvariant startretainedvariant synonymoussnv
    """,
    "other": """
        intron igr rna lincrna 3utr 5utr 3flank 5flank spliceregion targetedregion
        denovostartinframe denovostartoutofframe
        intronvariant intergenicvariant 3primeutrvariant 5primeutrvariant upstreamgenevariant
        downstreamgenevariant spliceregionvariant noncodingtranscriptexonvariant
        intronic intergenic utr3 utr5 upstream downstream ncrnaexonic ncrnaintronic ncrnasplicing
        ncrnautr3 ncrnautr5 intergenicregion intragenicvariant noncodingtranscriptvariant
        noncodingexonvariant maturemirnavariant codingsequencevariant
        incompleteterminalcodonvariant
    """,
}
_EFFECTS = {word: effect for effect, words in _WORDS.items() for word in words.split()}
_TRANSCRIPT_ENTRIES = re.compile(rb"(?:^|;)(?:CSQ|ANN|vep)=([^;]+)")
_ANNOVAR_FUNCTION = re.compile(rb"(?:^|;)ExonicFunc[._]\w+=([^;]*)")
_TERM = re.compile(rb"(?<=[|&])[a-z35][A-Za-z_]{7,}")


def _plain(word: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKC", word).lower())


def effect_of(words: str) -> Effect | None:
    """The gravest effect in a list of classes; None if no class in it is known."""
    found = {_EFFECTS.get(_plain(word)) for word in re.split(r"[,;&]", words)}
    return next((effect for effect in _WORDS if effect in found), None)


def effect_in_info(info: bytes, ref: bytes, alts: list[bytes], number: int) -> Effect | None:
    """The gravest effect, over transcripts, of ALT allele `number` (from 1); None if not given."""
    entries = [entry for field in _TRANSCRIPT_ENTRIES.findall(info) for entry in field.split(b",")]
    if len(alts) > 1:
        names = {alts[number - 1]}
        if b"ANN=" not in info and any(len(alt) != len(ref) for alt in alts):
            # Beside an indel, VEP leaves out a first base that all the alleles share.
            shared = all(alt[:1] in (ref[:1], b"*") for alt in alts)
            names = {alts[number - 1][1:]} if shared else names
        entries = [entry for entry in entries if entry.partition(b"|")[0].upper() in names]
    words = {word for entry in entries for word in _TERM.findall(b"|" + entry)}
    # ANNOVAR repeats its fields for each allele.
    fields = b"".join(info.split(b"ALLELE_END")[number - 1 : number])
    functions = _ANNOVAR_FUNCTION.findall(fields)
    effect = effect_of(b",".join([*words, *functions]).decode(errors="replace"))
    # ANNOVAR says "unknown" where a gene's reading frame is in doubt. That is not synonymous.
    return effect or ("other" if functions else None)
