//! LaTeX commands that have a Unicode character, and the characters that can be raised or lowered.

const SYMBOLS: &str = "alpha α beta β gamma γ delta δ epsilon ε varepsilon ε zeta ζ eta η theta θ iota ι kappa κ lambda λ mu μ nu ν xi ξ \
    pi π rho ρ sigma σ tau τ upsilon υ phi φ varphi φ chi χ psi ψ omega ω Gamma Γ Delta Δ Theta Θ Lambda Λ Pi Π Sigma Σ Phi Φ Psi Ψ Omega Ω \
    times × cdot · div ÷ pm ± mp ∓ le ≤ leq ≤ leqslant ≤ ge ≥ geq ≥ geqslant ≥ ne ≠ neq ≠ approx ≈ equiv ≡ sim ∼ cong ≅ propto ∝ lt < gt > \
    infty ∞ sum Σ prod Π int ∫ partial ∂ nabla ∇ in ∈ notin ∉ subset ⊂ subseteq ⊆ supset ⊃ cup ∪ cap ∩ setminus ∖ emptyset ∅ varnothing ∅ \
    forall ∀ exists ∃ neg ¬ land ∧ wedge ∧ lor ∨ vee ∨ oplus ⊕ otimes ⊗ to → rightarrow → leftarrow ← Rightarrow ⇒ Leftarrow ⇐ implies ⇒ \
    Longrightarrow ⇒ longrightarrow → iff ⇔ Leftrightarrow ⇔ leftrightarrow ↔ mapsto ↦ therefore ∴ because ∵ angle ∠ triangle △ perp ⊥ \
    parallel ∥ circ ∘ degree ° ldots … dots … cdots ⋯ vdots ⋮ mid | nmid ∤ vert | lvert | rvert | lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ \
    langle ⟨ rangle ⟩ prime ′ ell ℓ star ⋆ ast * odot ⊙ square □ bmod mod \
    plus + minus - equal = colon : bullet • dotsb ⋯ dotsm ⋯ ddots ⋱ bot ⊥";
const FUNCTIONS: &str = "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh log ln lg exp lim max min gcd det deg arg sup inf mod";

pub const RAISED: (&str, &str) =
    ("0123456789+-−=()abcdefghijklmnoprstuvwxyzT∘′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ°′");
pub const LOWERED: (&str, &str) = ("0123456789+-−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ");
pub const DOUBLE_STRUCK: (&str, &str) = ("RZNQC", "ℝℤℕℚℂ");

pub fn symbol(name: &str) -> Option<&'static str> {
    let mut words = SYMBOLS.split_whitespace();
    let mut pairs = std::iter::from_fn(|| words.next().zip(words.next()));
    pairs
        .find(|(command, _)| *command == name)
        .map(|(_, symbol)| symbol)
        .or_else(|| FUNCTIONS.split(' ').find(|function| *function == name))
}

/// The combining character that a command puts over each character of its argument.
pub fn accent(name: &str) -> Option<char> {
    match name {
        "overline" | "bar" => Some('\u{305}'),
        "hat" | "widehat" => Some('\u{302}'),
        "tilde" | "widetilde" => Some('\u{303}'),
        "dot" => Some('\u{307}'),
        _ => None,
    }
}

/// `None` unless every character has a counterpart.
pub fn translated(text: &str, (from, to): (&str, &str)) -> Option<String> {
    text.chars()
        .filter(|c| *c != ' ')
        .map(|c| from.chars().position(|known| known == c).and_then(|index| to.chars().nth(index)))
        .collect()
}
