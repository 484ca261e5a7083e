//! The words in a field's name, and what they suggest. Each list of words is separated by spaces.

use prmscope_core::verify::is_listed;

pub const STEP: &str = "step substep process section paragraph segment segmented sentence line";
pub const RESPONSE: &str = "response completion resp generation output rollout trajectory traj";
pub const CHAIN: &str = "chain reasoning cot trace rationale history conversation convo chat dialog message turn thinking thought action";
pub const ANSWER: &str = "answer ans pred prediction";
pub const PROBLEM: &str = "problem question prompt query input instruction";
/// A name that says nothing without the one above it.
pub const PLAIN_TEXT: &str = "text content value body step str";
/// In the plural, what a list of whole chains is called.
pub const ATTEMPTS: &str = "response generation output sample candidate solution resp rollout prediction attempt \
                            result trajectory traj trace path beam answer chain record item example run episode \
                            entry sequence";
pub const REFERENCE: &str = "gt ground groundtruth truth gold golden reference ref target expected canonical \
                             standard official rectified corrected";
pub const CRITIQUE: &str =
    "critique critic verification verifier judge judgement judgment feedback analysis review";
/// Text that is about a chain, or a small piece of it.
pub const ASIDE: &str = "id idx index type kind role name file path url hash tag token system filter filtered \
                         extracted parsed label correctness error mistake reason explanation comment hint option \
                         template config argument metric spec html observation category criterion logs patch stdout stderr";
pub const INDEX: &str = "index idx id number no position pos";
/// What holds how a run was set up, and nothing that came of it.
pub const SETTINGS: &str = "config setting arg argument param kwarg";
pub const SCORE: &str = "score reward prob probability logit logprob value prm orm rm validity confidence";
pub const LABEL: &str =
    "label rating correctness correct annotation verdict judgement judgment validity valid";
pub const ERROR: &str = "error wrong mistake incorrect erroneous faulty failure bad injected";
pub const GOLD: &str =
    "gold golden gt human ground groundtruth truth true target annotated annotation reference";
pub const PREDICTED: &str = "pred predicted prediction judge judged verdict verifier critic llm generated gpt prm \
                             detected estimated";
pub const OUTCOME: &str = "correct correctness acc accuracy accurate em success successful pass passed solved \
                           resolved outcome match equivalent equiv right";
/// Numbers that are no scores and no labels, whatever else their name holds.
pub const QUANTITY: &str = "token len length count num n id idx index indice position pos time latency start end \
                            offset total size entropy advantage prior visit temperature weight mask loss cost threshold \
                            seconds sec ms duration elapsed";
/// What tells of the circumstances of a chain, and is not worth a question.
pub const CIRCUMSTANCE: &str = "trial seed epoch round rank attempt sample rollout run cand candidate step iteration \
                                depth level split fold version turn difficulty hard easy truncated finished done \
                                stop stopped cached train test format has use used timestamp \
                                top temp lr kl f bleu rouge recall precision ratio selected chosen best terminal";
pub const BEFORE: &str = "original orig clean before unperturbed correct";
pub const AFTER: &str =
    "modified perturbed edited corrupted after attacked adversarial aug augmented mutated flawed transformed";

/// In archives the plural means something else, as `cells` does beside `cell`, so these lists spell it out.
pub const OBJECTIVE: &str = "objective objectives fitness fitnesses";
/// An objective may go by these, and so may any scorer's number.
pub const MERIT: &str = "score scores quality performance reward rewards value values";
pub const CELL: &str = "cell bin niche bucket grid centroid";
pub const MEASURE: &str = "measure measures descriptor descriptors behavior behaviors behaviour behaviours \
                           bd bds bc bcs desc phenotype";
pub const ELITES: &str = "archive elite elites mapelites repertoire cells niches";

#[derive(Clone, Debug, Default)]
pub struct Name {
    own: Vec<String>,
    /// The words in the names of the fields that hold it.
    outer: Vec<String>,
    /// How many of those are of fields further out than the one that holds it directly.
    further_out: usize,
}

/// `stepScores`, `Step scores` and `step_scores` have the same two, and a number is one of its own.
pub fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        if c.is_alphanumeric() {
            let starts = !last.is_alphanumeric()
                || last.is_numeric() != c.is_numeric()
                || last.is_lowercase() && c.is_uppercase();
            match words.last_mut() {
                Some(word) if !starts => word.extend(c.to_lowercase()),
                Some(_) | None => words.push(c.to_lowercase().collect()),
            }
        }
        last = c;
    }
    words
}

/// Whether the word is in the list, in the singular or the plural.
pub fn is_among(word: &str, list: &str) -> bool {
    let is_form_of = |known: &str| match word.strip_prefix(known) {
        Some(ending) => matches!(ending, "" | "s" | "es"),
        None => word.strip_suffix("ies").is_some_and(|stem| known.strip_suffix('y') == Some(stem)),
    };
    list.split(' ').any(is_form_of)
}

/// Whether any word of the name is in the list, exactly.
pub fn says(name: &str, list: &str) -> bool {
    /// A key with more is a text, such as the problem under which a record is kept.
    const MOST_WORDS: usize = 12;
    let words = words(name);
    words.len() <= MOST_WORDS && words.iter().any(|word| is_listed(list, word))
}

pub fn says_only(name: &str, list: &str) -> bool {
    let words = words(name);
    !words.is_empty() && words.iter().all(|word| is_listed(list, word))
}

/// Whether a field of this name could tell apart two attempts at one problem.
pub fn names_an_attempt(key: &str) -> bool {
    let name = Name::new("", key);
    !name.has(STEP)
        && name.has(
            "id idx index uid uuid rollout sample trajectory attempt chain model generator policy seed run episode",
        )
}

/// Whether scores of this name rise with the chance of an error.
pub fn names_an_error(key: &str) -> bool {
    let name = Name::new("", key);
    name.has("error wrong incorrect mistake negative neg hallucination")
        && name.has("prob probability p score likelihood")
        && !name.has("no not non")
}

impl Name {
    pub fn new(outer: &str, key: &str) -> Self {
        let further_out = outer.rsplit_once('.').map_or(0, |(further, _)| words(further).len());
        Self { own: words(key), outer: words(outer), further_out }
    }

    pub fn has(&self, list: &str) -> bool {
        self.own.iter().any(|word| is_among(word, list))
    }

    pub fn outer_has(&self, list: &str) -> bool {
        self.outer.iter().any(|word| is_among(word, list))
    }

    pub fn anywhere(&self, list: &str) -> bool {
        self.has(list) || self.outer_has(list)
    }

    pub fn has_only(&self, list: &str) -> bool {
        !self.own.is_empty() && self.own.iter().all(|word| is_among(word, list))
    }

    pub fn holder_has(&self, list: &str) -> bool {
        self.outer.iter().skip(self.further_out).any(|word| is_among(word, list))
    }

    /// In its own words, or where those say nothing, in those of its holder.
    pub fn means(&self, list: &str) -> bool {
        self.has(list) || self.has_only(PLAIN_TEXT) && self.holder_has(list)
    }

    pub fn has_plural(&self, list: &str) -> bool {
        self.own.iter().any(|word| is_among(word, list) && list.split(' ').all(|known| known != word))
    }

    /// Also as in `vscore`.
    pub fn ends_as_a_score(&self) -> bool {
        self.own
            .iter()
            .any(|word| ["score", "reward"].iter().any(|it| word.trim_end_matches('s').ends_with(it)))
    }

    /// As a score or a label that somebody has added to a chat.
    pub fn is_of_judgement(&self) -> bool {
        self.ends_as_a_score() || self.has("label rating")
    }

    pub fn is_of_scores(&self) -> bool {
        let is_among_scores = self.holder_has(SCORE) || self.outer_has("score");
        let is_named =
            self.has(SCORE) || self.ends_as_a_score() || is_among_scores && !self.has("extracted parsed");
        is_named && !self.has(QUANTITY)
    }

    /// True would be bad news, as under `failed` or `not_correct`.
    pub fn is_negative(&self) -> bool {
        (self.has(ERROR) || self.has("fail failed")) != self.has("no not non")
            && !(self.has(OUTCOME) && self.has(ERROR))
    }

    /// Such as `step_text` or `next_step`.
    pub fn is_of_one_step(&self) -> bool {
        let ends_so = matches!(&self.own[..], [_, last] if last == "step");
        ends_so || self.says("step") && self.has_only("step text content current")
    }

    /// As `sentence_index` is of `sentence` and of `sentence_text`.
    pub fn is_index_of(&self, text: &Self) -> bool {
        let plain = |name: &'_ Self, list| -> Vec<String> {
            name.own.iter().filter(|word| !is_among(word, list)).cloned().collect()
        };
        let stem = plain(self, INDEX);
        !stem.is_empty() && stem.len() < self.own.len() && stem == plain(text, "text content str")
    }

    pub fn is_of_prediction(&self) -> bool {
        self.anywhere(PREDICTED) && !self.has(GOLD)
    }

    /// These words in a row, exactly.
    pub fn says(&self, phrase: &str) -> bool {
        let phrase: Vec<&str> = phrase.split(' ').collect();
        self.own.windows(phrase.len()).any(|words| words == phrase)
    }

    pub fn word_count(&self) -> usize {
        self.own.len()
    }
}
