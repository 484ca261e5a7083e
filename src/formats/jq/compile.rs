//! From a filter's text to a program that knows its places. jaq's own errors at run time name none.

use std::collections::HashSet;

use jaq_core::compile::Undefined;
use jaq_core::load::lex::{StrPart, Token};
use jaq_core::load::parse::{BinaryOp, Def, Pattern, Term};
use jaq_core::load::{self, Arena, File, Lexer, Loader, Parser};
use jaq_core::ops::Math;
use jaq_core::path::{Part, Path};
use jaq_core::{Compiler, Filter};

use super::builtins::{self, AT, OBJECT, TIMES};
use super::watch::Watched;

/// An offset into the text, and what is wrong there.
pub type Mistake = (usize, String);
/// A function's name and the number of its arguments.
type Signature<'s> = (&'s str, usize);

/// jaq takes a term that is already parsed only as a definition.
const MAIN: &str = "_main";
/// What jq has for reaching outside the record.
const WITHHELD: [&str; 8] =
    ["env", "$ENV", "input", "inputs", "halt", "halt_error", "input_filename", "input_line_number"];
const REACH: &str = "a filter sees only its record, `$record` and `$file`";

pub fn compile(text: &str, variables: &[&'static str]) -> Result<Filter<Watched>, Mistake> {
    let arena = Arena::default();
    let mut body = parse(text)?;
    Marker { text, arena: &arena, own_functions: defined_in(&mut body), last_place: 0 }.mark(&mut body);

    let natives = builtins::all();
    let mut definitions =
        definitions(natives.iter().map(|(name, arguments, _)| (*name, arguments.len())).collect());
    definitions.push(Def { name: MAIN, args: Vec::new(), body });
    let modules = Loader::new(definitions).load(&arena, File { code: MAIN, path: () });
    let modules = modules.map_err(|_| (0, "it cannot be loaded".to_owned()))?;
    let compiler = Compiler::default().with_funs(natives).with_global_vars(variables.iter().copied());
    compiler.compile(modules).map_err(|errors| {
        let undefined = errors.into_iter().flat_map(|(_, errors)| errors);
        undefined.map(|(name, kind)| not_defined(text, name, &kind)).min().unwrap_or_default()
    })
}

fn parse(text: &str) -> Result<Term<&str>, Mistake> {
    let expected =
        |what: &str, found: &str| (offset_in(text, found).unwrap_or(0), format!("expected {what}"));
    let tokens = Lexer::new(text).lex().map_err(|errors| {
        errors.first().map(|(what, found)| expected(what.as_str(), found)).unwrap_or_default()
    })?;
    if let Some(Token(word @ ("import" | "include"), _)) = tokens.first() {
        return Err((offset_in(text, word).unwrap_or(0), format!("there is no `{word}`, as {REACH}")));
    }
    Parser::new(&tokens).parse(|parser| parser.term()).map_err(|errors| {
        let first =
            errors.first().map(|(what, found)| expected(what.as_str(), Token::opt_as_str(*found, text)));
        first.unwrap_or_default()
    })
}

fn not_defined(text: &str, name: &str, kind: &Undefined) -> Mistake {
    let cause = match kind {
        _ if WITHHELD.contains(&name) => format!("there is no `{name}`, as {REACH}"),
        Undefined::Filter(arguments) => format!("`{name}/{arguments}` is not defined"),
        _ => format!("`{name}` is not defined"),
    };
    (offset_in(text, name).unwrap_or(0), cause)
}

/// Where `part` starts, if it is a slice of `text`.
fn offset_in(text: &str, part: &str) -> Option<usize> {
    part.as_ptr().addr().checked_sub(text.as_ptr().addr()).filter(|&offset| offset <= text.len())
}

/// jaq's library and ours, without what rests on a builtin that is left out.
fn definitions<'s>(mut known: HashSet<Signature<'s>>) -> Vec<Def<&'s str>> {
    let ours = load::parse(include_str!("prelude.jq"), |parser| parser.defs()).unwrap_or_default();
    let mut kept: Vec<Def<&'s str>> =
        jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(ours).collect();
    kept.retain_mut(|definition| {
        let mut own = defined_in(&mut definition.body);
        own.extend(signatures(definition));
        let mut is_whole = true;
        visit(&mut definition.body, &mut |term| {
            if let Term::Call(name, arguments) = term {
                let called = (*name, arguments.len());
                is_whole &= known.contains(&called) || own.contains(&called);
            }
        });
        if is_whole {
            known.insert((definition.name, definition.args.len()));
        }
        is_whole
    });
    kept
}

/// Of the function and of its arguments.
fn signatures<'s>(definition: &Def<&'s str>) -> Vec<Signature<'s>> {
    let arguments = definition.args.iter().map(|&argument| (argument, 0));
    arguments.chain([(definition.name, definition.args.len())]).collect()
}

fn defined_in<'s>(term: &mut Term<&'s str>) -> HashSet<Signature<'s>> {
    let mut defined = HashSet::new();
    visit(term, &mut |term| {
        if let Term::Def(definitions, _) = term {
            defined.extend(definitions.iter().flat_map(signatures));
        }
    });
    defined
}

fn visit<'s>(term: &mut Term<&'s str>, see: &mut impl FnMut(&Term<&'s str>)) {
    see(term);
    for inner in inner_terms(term) {
        visit(inner, see);
    }
}

/// In the order of the text.
fn inner_terms<'t, 's>(term: &'t mut Term<&'s str>) -> Vec<&'t mut Term<&'s str>> {
    let mut inner = Vec::new();
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) => {}
        Term::Str(_, parts) => {
            for part in parts {
                if let StrPart::Term(term) = part {
                    inner.push(term);
                }
            }
        }
        Term::Arr(items) => inner.extend(items.as_deref_mut()),
        Term::Obj(entries) => {
            for (key, value) in entries {
                inner.push(key);
                inner.extend(value);
            }
        }
        Term::Neg(term) | Term::Label(_, term) => inner.push(&mut **term),
        Term::BinOp(left, _, right) => inner.extend([&mut **left, &mut **right]),
        Term::Fold(_, source, _, arguments) => {
            inner.push(&mut **source);
            inner.extend(arguments);
        }
        Term::TryCatch(body, handler) => {
            inner.push(&mut **body);
            inner.extend(handler.as_deref_mut());
        }
        Term::IfThenElse(branches, otherwise) => {
            for (condition, branch) in branches {
                inner.extend([condition, branch]);
            }
            inner.extend(otherwise.as_deref_mut());
        }
        Term::Def(definitions, body) => {
            inner.extend(definitions.iter_mut().map(|definition| &mut definition.body));
            inner.push(&mut **body);
        }
        Term::Call(_, arguments) => inner.extend(arguments),
        Term::Path(start, path) => {
            inner.push(&mut **start);
            for (part, _) in &mut path.0 {
                match part {
                    Part::Index(index) => inner.push(index),
                    Part::Range(from, to) => inner.extend(from.iter_mut().chain(to)),
                }
            }
        }
    }
    inner
}

/// Puts each term that can fail or make a value inside a call of [`AT`] with its place.
struct Marker<'s> {
    text: &'s str,
    arena: &'s Arena,
    /// Their calls stay bare, or jaq would not see that they are tail calls.
    own_functions: HashSet<Signature<'s>>,
    /// It stands in for a term without a word, such as `.[]`.
    last_place: usize,
}

impl<'s> Marker<'s> {
    /// Returns the place of the term's first word, if it has one.
    fn mark(&mut self, term: &mut Term<&'s str>) -> Option<usize> {
        if let Term::BinOp(
            target,
            BinaryOp::Assign | BinaryOp::Update | BinaryOp::UpdateMath(_) | BinaryOp::UpdateAlt,
            _,
        ) = term
        {
            make_missing_objects(target);
        }
        let mut place = self.own_place(term);
        self.last_place = place.unwrap_or(self.last_place);
        for inner in inner_terms(term) {
            let of_inner = self.mark(inner);
            place = place.or(of_inner);
        }
        if self.needs_mark(term) {
            let offset = self.arena.alloc(place.unwrap_or(self.last_place).to_string());
            *term =
                Term::Call(AT, vec![Term::Num(offset.as_str()), with_checked_product(std::mem::take(term))]);
        }
        place
    }

    fn own_place(&self, term: &Term<&'s str>) -> Option<usize> {
        let word = match term {
            Term::Num(word) | Term::Var(word) | Term::Call(word, _) | Term::Fold(word, ..) => word,
            Term::Str(_, parts) => match parts.first()? {
                StrPart::Str(word) => word,
                StrPart::Term(_) | StrPart::Char(_) => return None,
            },
            _ => return None,
        };
        let offset = offset_in(self.text, word)?;
        Some(offset - usize::from(self.text[..offset].ends_with(['.', '"'])))
    }

    fn needs_mark(&self, term: &Term<&'s str>) -> bool {
        match term {
            Term::Call(name, arguments) => !self.own_functions.contains(&(*name, arguments.len())),
            Term::Str(_, parts) => parts.iter().any(|part| matches!(part, StrPart::Term(_))),
            Term::BinOp(_, operator, _) => matches!(
                operator,
                BinaryOp::Math(_) | BinaryOp::UpdateMath(_) | BinaryOp::Assign | BinaryOp::Update
            ),
            Term::Path(..) | Term::Arr(_) | Term::Obj(_) | Term::Neg(_) => true,
            _ => false,
        }
    }
}

/// In jq, `.scores.prm = 1` makes `scores` if there is none. jaq would fail on the null.
fn make_missing_objects(target: &mut Term<&str>) {
    let Term::Path(_, Path(parts)) = target else { return };
    let is_key = |part: &Part<Term<&str>>| matches!(part, Part::Index(Term::Str(None, pieces)) if matches!(pieces[..], [StrPart::Str(_)]));
    if parts.len() < 2 {
        return;
    }
    let Some(key) = parts.pop_if(|(part, _)| is_key(part)) else { return };
    make_missing_objects(target);
    let pipe = |left: Term<_>, right: Term<_>| Term::BinOp(left.into(), BinaryOp::Pipe(None), right.into());
    let within = pipe(Term::Call(OBJECT, Vec::new()), Term::Path(Term::Id.into(), Path(vec![key])));
    *target = pipe(std::mem::take(target), within);
}

/// `*` repeats a text, and so is the one operator whose result must be measured before it is made.
fn with_checked_product(term: Term<&str>) -> Term<&str> {
    const FACTOR: &str = "$!factor";
    match term {
        Term::BinOp(left, BinaryOp::Math(Math::Mul), right) => Term::Call(TIMES, vec![*left, *right]),
        Term::BinOp(path, BinaryOp::UpdateMath(Math::Mul), factor) => {
            let product = Term::Call(TIMES, vec![Term::Id, Term::Var(FACTOR)]);
            let update = Term::BinOp(path, BinaryOp::Update, product.into());
            Term::BinOp(factor, BinaryOp::Pipe(Some(Pattern::Var(FACTOR))), update.into())
        }
        other => other,
    }
}
