"""The headers of the tools that write summary statistics, and what each column means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from genesieve.errors import InputError, examples, suggest
from genesieve.readers.tabular.cells import fold
from genesieve.readers.tabular.table import Table

LABELS = ("feature", "chrom", "effect_allele", "other_allele")
P_VALUES = ("neg_log10_p", "log10_p", "p")  # a logarithm is preferred, as it never underflows
# What `input.columns` may name.
PUBLIC = (*LABELS, "pos", *P_VALUES, "z", "effect", "odds_ratio", "se", "df", "n", "effect_allele_frequency")


@dataclass(frozen=True)
class Format:
    """A tool's output. Headers are parted by spaces; of several for one role, the first present is used."""

    name: str
    signature: str  # headers that must all be there; `|` parts alternatives
    roles: Mapping[str, str] = field(default_factory=dict)


# Beyond PUBLIC, the roles are `t` and `chi_square` (statistics), `test` (the term of the row), `ref` and
# `alt` (one is the other allele), `error` (why there is no result) and `adjusted` (never used as p).
FORMATS = (
    Format("GWAS-SSF", "chromosome base_pair_location effect_allele p_value|neg_log_10_p_value", {
        "feature": "feature rsid rs_id variant_id", "chrom": "chromosome", "pos": "base_pair_location",
        "effect_allele": "effect_allele", "other_allele": "other_allele", "effect": "beta",
        "odds_ratio": "odds_ratio hazard_ratio", "se": "standard_error", "p": "p_value", "n": "n",
        "neg_log10_p": "neg_log_10_p_value", "effect_allele_frequency": "effect_allele_frequency",
    }),
    Format("PLINK 2", "CHROM ID A1 OBS_CT P|LOG10_P|NEG_LOG10_P", {
        "feature": "ID", "chrom": "CHROM", "pos": "POS", "effect_allele": "A1", "other_allele": "OMITTED AX",
        "ref": "REF", "alt": "ALT", "test": "TEST", "n": "OBS_CT", "effect": "BETA", "odds_ratio": "OR",
        "se": "SE LOG(OR)_SE", "t": "T_STAT", "z": "Z_STAT", "p": "P", "neg_log10_p": "NEG_LOG10_P LOG10_P",
        "effect_allele_frequency": "A1_FREQ", "error": "ERRCODE",
    }),
    Format("PLINK 1.9", "CHR SNP BP NMISS|F_A P", {
        "feature": "SNP", "chrom": "CHR", "pos": "BP", "effect_allele": "A1", "other_allele": "A2",
        "test": "TEST", "n": "NMISS", "effect": "BETA", "odds_ratio": "OR", "se": "SE", "t": "STAT T",
        "chi_square": "CHISQ", "p": "P",
    }),
    Format("regenie", "CHROM GENPOS ID ALLELE0 ALLELE1 LOG10P", {
        "feature": "ID", "chrom": "CHROM", "pos": "GENPOS", "effect_allele": "ALLELE1",
        "other_allele": "ALLELE0", "effect_allele_frequency": "A1FREQ", "n": "N", "test": "TEST",
        "effect": "BETA", "se": "SE", "chi_square": "CHISQ", "neg_log10_p": "LOG10P", "error": "EXTRA",
    }),
    Format("SAIGE", "CHR POS Allele1 Allele2 AF_Allele2 p.value", {
        "feature": "MarkerID rsid SNPID", "chrom": "CHR", "pos": "POS", "effect_allele": "Allele2",
        "other_allele": "Allele1", "effect_allele_frequency": "AF_Allele2", "n": "N", "effect": "BETA",
        "se": "SE", "p": "p.value",
    }),
    Format("BOLT-LMM", "SNP CHR BP ALLELE1 ALLELE0 P_BOLT_LMM|P_BOLT_LMM_INF|P_LINREG", {
        "feature": "SNP", "chrom": "CHR", "pos": "BP", "effect_allele": "ALLELE1", "other_allele": "ALLELE0",
        "effect_allele_frequency": "A1FREQ", "effect": "BETA", "se": "SE",
        "p": "P_BOLT_LMM P_BOLT_LMM_INF P_LINREG",
    }),
    Format("METAL", "MarkerName Allele1 Allele2 StdErr|Zscore P-value|log(P)", {
        "feature": "MarkerName", "chrom": "Chromosome", "pos": "Position", "effect_allele": "Allele1",
        "other_allele": "Allele2", "effect_allele_frequency": "Freq1", "n": "N", "effect": "Effect",
        "se": "StdErr", "z": "Zscore", "p": "P-value", "log10_p": "log(P)",
    }),
    Format("limma", "AveExpr t P.Value", {
        "effect": "logFC", "t": "t", "p": "P.Value", "adjusted": "adj.P.Val",
    }),
    Format("limma (F test)", "AveExpr F P.Value", {"p": "P.Value", "adjusted": "adj.P.Val"}),
    Format("DESeq2", "baseMean log2FoldChange pvalue", {
        "effect": "log2FoldChange", "se": "lfcSE", "z": "stat", "p": "pvalue", "adjusted": "padj",
    }),
    Format("edgeR", "logCPM PValue", {"effect": "logFC", "p": "PValue", "adjusted": "FDR"}),
)  # fmt: skip
# Names that mean one thing wherever they occur. Two of them for one role are a fault.
PLAIN = Format("a plain table", "", {
    "feature": "feature", "p": "p pval p_val pvalue p_value", "neg_log10_p": "neg_log10_p",
    "z": "z zscore z_score", "t": "t", "effect": "effect beta logFC log2FoldChange estimate",
    "odds_ratio": "odds_ratio OR", "se": "se stderr std_error standard_error", "df": "df", "n": "n",
    "chrom": "chrom chr chromosome", "pos": "pos bp position base_pair_location",
    "effect_allele": "effect_allele EA", "other_allele": "other_allele OA NEA non_effect_allele",
    "effect_allele_frequency": "effect_allele_frequency EAF",
})  # fmt: skip
_ID_NAMES = (
    "snp",
    "rsid",
    "markername",
    "marker",
    "variant_id",
    "gene_id",
    "probe_id",
    "id",
    "gene",
    "probe",
)
_BARE_ALLELES = ("A1", "Allele1", "ALLELE0", "REF")
HEADERS = {
    fold(header) for known in (*FORMATS, PLAIN) for names in known.roles.values() for header in names.split()
}


def _fits(table: Table, known: Format) -> bool:
    return all(table.find(*headers.split("|")) is not None for headers in known.signature.split())


def looks_like_summary(table: Table) -> bool:
    def has(role: str) -> bool:
        return table.find(*PLAIN.roles[role].split()) is not None

    return (
        any(_fits(table, known) for known in FORMATS) or has("p") or has("z") or (has("effect") and has("se"))
    )


def _declared(table: Table) -> dict[str, int]:
    options = table.reading.options
    for role in options.columns:
        if role not in PUBLIC:
            raise InputError(
                f"`input.columns` has the key {role!r}.{suggest(role, PUBLIC)} Write our name first, then "
                f"the file's, as in {{p: Pval}}. Our names are {', '.join(PUBLIC)}."
            )
    roles = {role: table.require(name, f"`input.columns.{role}`") for role, name in options.columns.items()}
    if options.id_column:
        roles["feature"] = table.require(options.id_column, "`input.id_column`")
    return roles


def _check_plain(table: Table, declared: Mapping[str, int], roles: Mapping[str, int]) -> None:
    for role, headers in PLAIN.roles.items():
        folded = set(map(fold, headers.split()))
        rivals = [name for name in table.names if fold(name) in folded]
        if role == "p" and "p" in roles:
            rivals += [name for name in table.names if _is_another_p(fold(name)) and name not in rivals]
        if role in roles and role not in declared and len(rivals) > 1 and role not in table.names:
            raise InputError(
                f"{table.path} has several columns that could be {role}: {examples(rivals)}. Choose one, as "
                f"in `input: {{columns: {{{role}: {rivals[0]}}}}}`."
            )
    signed = roles.keys() & {"effect", "odds_ratio", "z", "t"}
    if signed and "effect_allele" not in roles and (bare := table.find(*_BARE_ALLELES)) is not None:
        raise InputError(
            f"{table.path} does not say which allele its effects count: tools differ on whether that is "
            f"{table.names[bare]}. Look it up, and declare it as in "
            "`input: {columns: {effect_allele: A1, other_allele: A2}}`."
        )


def _is_another_p(name: str) -> bool:
    """Whether a folded name could be the raw p-value of another test, as `p_fixed` is."""
    words = set(name.split("_"))
    return bool(words & {"p", "pval", "pvalue"}) and not words & {
        "adj",
        "adjusted",
        "fdr",
        "bh",
        "het",
        "hwe",
        "log10",
    }


def _id_column(table: Table, roles: Mapping[str, int]) -> int | None:
    """Row names, a column named like an ID, or the first column of text."""
    free = [c for c in range(len(table.names)) if c not in roles.values() and any(table.peek(c))]
    unnamed = [c for c in free if not table.names[c] and not table.is_counter(c)]
    named = [c for name in _ID_NAMES for c in free if fold(table.names[c]) == name]
    text = [c for c in free if not table.is_numeric(c) and len(set(table.peek(c))) > len(table.head) / 2]
    numbered = [c for c in free[:1] if all(map(str.isdecimal, table.peek(c)))]
    return next(iter(unnamed + named + ([] if "pos" in roles else text + numbered)), None)


def _one_trait(table: Table) -> Table:
    """Drop regenie's suffix `.Y1` from the columns of the only trait, or of the one that is declared."""
    traits = [name.removeprefix("LOG10P") for name in table.names if name.startswith("LOG10P.Y")]
    declared = table.reading.options.columns.get("neg_log10_p", "").removeprefix("LOG10P")
    if len(traits) > 1 and declared not in traits:
        raise InputError(
            f"{table.path} holds {len(traits)} traits. Choose one, as in "
            f"`input: {{columns: {{neg_log10_p: LOG10P{traits[0]}}}}}`."
        )
    if not traits:
        return table
    suffix = declared if declared in traits else traits[0]
    return replace(table, names=[name.removesuffix(suffix) for name in table.names])


def recognise(table: Table) -> tuple[Format, dict[str, int]]:
    """The table's format, and the position of the column that has each role. `input.columns` overrides."""
    declared = _declared(table)
    table = _one_trait(table)
    known = next((known for known in FORMATS if _fits(table, known)), PLAIN)
    found = {role: table.find(*headers.split()) for role, headers in known.roles.items()}
    roles = {role: c for role, c in found.items() if c is not None and c not in declared.values()}
    # One column is read for the p-value and one for the effect: a declared one, else the first with numbers.
    for group in (P_VALUES, ("effect", "odds_ratio")):
        given = sorted(
            (role for role in group if role in roles), key=lambda role: not table.is_numeric(roles[role])
        )
        for role in given[0 if declared.keys() & group else 1 :]:
            del roles[role]
    roles |= declared
    if known is PLAIN:
        _check_plain(table, declared, roles)
    if "feature" not in roles and (column := _id_column(table, roles)) is not None:
        roles["feature"] = column
    if not roles.keys() & {*P_VALUES, "z"} and not (
        "se" in roles and roles.keys() & {"effect", "odds_ratio"}
    ):
        raise InputError(
            f"{table.path} has no column known to hold raw p-values, z-scores, or effects with standard "
            f"errors. Its columns are {examples(table.names, 20)}. Declare them, as in `input: {{columns: "
            "{p: NAME}}`. Adjusted p-values will not do."
        )
    return known, roles
