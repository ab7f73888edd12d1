"""The cases of masking_corpus.txt and the examples of the rules, with made-up secrets to fill them."""

from pathlib import Path

from jev_plugin.privacy.detection import assignments, forms, tokens

# Built from pieces, so that no scanner takes this file for a leak.
SECRET = "Vq7m" + "Zk29" + "xLp4"
HEX_SECRET = "9f86d081" + "884c7d65" + "9a2feaa0" + "c55ad015"

CONTEXT_RULES = (
    *forms.SPECIFIC_RULES,
    *forms.OTHER_RULES,
    *assignments.RULES,
    assignments.LIST_RULE,
    assignments.VALUE_FIRST_RULE,
)
RULES = (*CONTEXT_RULES, *tokens.SPECIFIC_RULES, *tokens.OTHER_RULES)


def _read_corpus():
    text = Path(__file__).with_name("masking_corpus.txt").read_text(encoding="utf-8")
    return [
        [line.replace("⏎", "\n") for line in section.splitlines() if line and not line.startswith("# ")]
        for section in text.partition("[secrets]")[2].split("[harmless]")
    ]


def filled(template, secret=SECRET):
    return template.replace("<S>", secret).replace("<W>", "swordfish").replace("<N>", "48213377")


WITH_SECRETS, HARMLESS = _read_corpus()
ALL_TEXTS = [filled(text) for text in (*WITH_SECRETS, *HARMLESS, *(rule.example for rule in RULES))]
