"""Pieces of pattern for the syntax that languages share. Each is bounded, or stops where the next could start."""

# JSON inside JSON escapes its quotes, once for each level.
QUOTE = r"(?:\\{0,7}+[\"']|`|&quot;)"

# A string on one line. What starts like `" + name` lies between two strings, not inside one.
QUOTED = (
    r"(?:[bBrRuUfLNE@$]|u8|r#{1,3}|br)?"
    rf"(?P<quote>\"\"\"|'''|{QUOTE})(?![ \t]|[,;)] |[+.][$\w.()]{{1,60}}[+.][\"']|\)[,;.)])"
    r"(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\r\n])){4,}+)(?P=quote)"
)

# A value without quotes, short of the punctuation that ends its sentence. A short one may hold almost any symbol.
_PLAIN = r"[\w+/~!@#$%^*=(-]"
_SHORT = rf"(?:{_PLAIN}|[.:?)]++(?={_PLAIN})|&(?!\w{{1,40}}=)(?={_PLAIN})){{4,64}}+(?!{_PLAIN})"
_LONG = r"[\w+/~-]++(?:[.%][\w+/~-]++)*+={0,2}+"
BARE = rf"(?P<secret>{_SHORT}|{_LONG})(?![({{]|[.:?)&]{{0,8}}\[)"

# What closes a name: `config["password"]` or `char password[32]`.
CLOSE = rf"(?:{QUOTE}[\])]?|\[\w{{0,20}}\]|\]|\*\*)?"

_TYPE = (
    r"(?:\??: ?[\w&'.:<>\[\]?|;, ]{1,40}?"  # Python, TypeScript, Rust, Kotlin
    r"| \{ get;[a-z; ]{1,16}\}| As String| string| \[\]byte"  # C#, Visual Basic, Go
    r"| FOR [\w'@%.]{1,80}| (?i:n?varchar2?\(\w{1,4}\)|text))"  # SQL
)
# An assignment, with or without a type, or a comparison.
SIGN = rf"(?:{_TYPE} {{1,40}}:?=(?!=)|[ \t]{{0,80}}+(?:=>|:{{1,3}}=|\?=|\|\|=|\?\?=|<-|[=!]==?|=|:(?!:)(?:\*\*)?))"

# What turns a literal into a string, bytes or a secret type without changing it.
STRING_TYPE = (
    r"(?:new )?(?:\[\]byte|String::from|String|Some|Secret\w{0,6}(?:::new|::from)?|(?:aws|pulumi)\.String|sensitive"
    r"|Buffer\.from|_T|TEXT|PASSWORD|[\w.]{1,20}\.[gG]etBytes)\( ?|Field\((?:default=)?|\{(?=[\"'])"
)

# From a name to its value, where they are two entries of one record.
VALUE_KEY = (
    rf"(?:{QUOTE})?(?:,|:? ?\{{)?(?:\s|\\n){{0,80}}+"
    r"(?:(?:[\"']?(?i:type|description|sensitive|id|class)[\"']? {0,20}[:=] ?(?:\"[^\"\n]{0,200}\"|\w{1,20}),?)"
    r"\s{0,80}+){0,3}"
    rf"(?:{QUOTE})?(?i:(?:parameter|default_?|android:)?value|default)(?:{QUOTE})? {{0,20}}(?:=>|[:=]) ?"
)

LIST_ITEM = r"(?P<secret>[^\s\"',]{4,}+)(?![\"']:)"
