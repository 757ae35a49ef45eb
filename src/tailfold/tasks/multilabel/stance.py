"""PAI's stance rewriting: state a claim the way that its author means it, by negating English where needed."""

import re

_AUXILIARY = "should|shall|must|ought|can|could|will|would|may|might|is|are|am|was|were|do|does|did|has|have|had|needs?"
_CONTRACTIONS = {"cannot": "can", "can't": "can", "won't": "will", "shan't": "shall"}
_VERB = re.compile(rf"\b(?:(cannot|can't|won't|shan't)|({_AUXILIARY})(n't|\s+not|\s+never)?)\b", re.IGNORECASE)
# After these, the first verb found may not be the main one, or negating it may not negate the claim.
_UNSAFE_BEFORE = re.compile(
    r"\b(?:who|whose|whom|which|that|what|when|where|while|if|unless|because|than|no|not|nobody|none|nothing"
    r"|neither|some|to)\b",
    re.IGNORECASE,
)
_DETERMINER = re.compile(r"\b(?:a|an|the|in|of|for|free|our|their|its|his|her|special|basic)\s+$", re.IGNORECASE)
_PARTICIPLE = re.compile(r"\s+(?:been|\w+ed|done|gone|become|made|taken|grown)\b", re.IGNORECASE)
_DO_SUPPORT = {
    "need": "do not need",
    "needs": "does not need",
    "have": "do not have",
    "has": "does not have",
    "had": "did not have",
    "do": "do not do",
    "does": "does not do",
    "did": "did not do",
}


def negate(claim: str) -> tuple[str, bool]:
    """The claim's opposite, and whether that took the fallback wrapper."""
    claim = claim.replace("’", "'")
    for match in _VERB.finditer(claim):
        before, after = claim[: match.start()], claim[match.end() :]
        if _UNSAFE_BEFORE.search(before):
            break
        # A leading verb is a question or an order, a capital marks a name ("May"), and "the will" is a noun.
        if before.strip() and match[0][0].islower() and not _DETERMINER.search(before):
            return before + _flip(match, after), False
    first, *_ = claim.split() or [""]
    common = first.lower() in ("we", "the", "a", "an", "it", "there", "all", "no", "some", "our", "people")
    return f"It is not true that {claim[:1].lower() + claim[1:] if common else claim}", True


def _flip(match: re.Match[str], after: str) -> str:
    contraction, verb, negation = match.groups()
    if contraction:
        return _CONTRACTIONS[contraction.lower()] + after
    if negation:
        return f"need{after[5:]}" if verb == "do" and re.match(r" need\b", after) else verb + after
    perfect = verb in ("has", "have", "had") and _PARTICIPLE.match(after)
    if verb in _DO_SUPPORT and not perfect:
        return _DO_SUPPORT[verb] + after
    return ("cannot" if verb == "can" else f"{verb} not") + after
