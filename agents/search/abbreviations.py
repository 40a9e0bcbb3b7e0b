"""Words as a report spells them, each followed by the ways that code does."""

_WORDS = """
absolute abs, address addr, application app, argument arg, attribute attr, authentication auth, boolean bool,
buffer buf, character char, column col, command cmd, comparison compare cmp, concatenate concat,
configuration config conf cfg, connection conn, context ctx, coordinate coord, database db, delete del,
destination dest dst, dictionary dict, dimension dim, directory dir folder, enumeration enum, environment env,
equal eq, error err, evaluate eval, exception exc, execute exec, expression expr, extension ext, format fmt,
function func fn, index idx indices, information info, integer int, language lang, length len, library lib,
matrix matrices, maximum max, message msg, minimum min, number num, object obj, option opt, package pkg,
parameter param, password passwd, position pos, previous prev, property prop, reference ref, regex regexp,
relative rel, repository repo, representation repr, request req, response resp, sequence seq, signature sig,
source src, statement stmt, string str, temporary temp tmp, timezone tz, value val, variable var, warning warn
"""
ABBREVIATIONS = _WORDS.split(",")
