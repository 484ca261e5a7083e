//! The one table of actions. Help, footer hints, the palette, tours and `docs/keys.md` all come from it.

/// Where an action applies. A screen has several scopes, and the narrowest wins a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Grid,
    List,
    Chain,
    Editor,
    Changes,
    Verdict,
    Review,
    Plan,
    Findings,
    Edits,
    Certificate,
    Compare,
    About,
    Fields,
    Field,
    Tour,
    Moving,
    Views,
    Global,
}

impl Scope {
    pub fn title(self) -> &'static str {
        match self {
            Self::Grid => "Grid",
            Self::List => "List of chains",
            Self::Chain => "Chain",
            Self::Editor => "Editor",
            Self::Changes => "An edit's changes, in a chain or the queue",
            Self::Verdict => "Verdicts, in a chain or the queue",
            Self::Review => "Review queue",
            Self::Plan => "Plan of a review",
            Self::Findings => "Findings view",
            Self::Edits => "Edits view",
            Self::Certificate => "Certificate view",
            Self::Compare => "Compare view",
            Self::About => "About view",
            Self::Fields => "Choosing fields",
            Self::Field => "Filter and other fields",
            Self::Tour => "Tour",
            Self::Moving => "Moving",
            Self::Views => "Views",
            Self::Global => "Everywhere",
        }
    }
}

pub struct Binding {
    pub action: Action,
    /// What the config file and tours call it.
    pub name: &'static str,
    pub scope: Scope,
    /// The default keys, separated by spaces.
    pub keys: &'static str,
    /// A word for the footer, if it deserves a place there.
    pub hint: &'static str,
    pub description: &'static str,
}

/// Makes an enum for each scope, so that whoever handles a scope can match its actions without a wildcard.
macro_rules! actions {
    ($($scope:ident: $enum:ident { $($action:ident $name:literal $keys:literal $hint:literal $description:literal)* })*) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $enum { $($action,)* }

            impl From<$enum> for Action {
                fn from(action: $enum) -> Self {
                    Self::$scope(action)
                }
            }
        )*

        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($scope($enum),)* }

        /// In the order of [`Scope`].
        pub const BINDINGS: &[Binding] = &[$($(Binding {
            action: Action::$scope($enum::$action),
            name: $name, scope: Scope::$scope, keys: $keys, hint: $hint, description: $description,
        },)*)*];

        impl Action {
            /// Its place in [`BINDINGS`].
            pub(super) fn index(self) -> usize {
                let (scope, place) = match self {
                    $(Self::$scope(action) => (Scope::$scope, action as usize),)*
                };
                BINDINGS.partition_point(|binding| binding.scope < scope) + place
            }
        }
    };
}

actions! {
    Grid: GridAction {
        PickX "x_axis" "x" "columns" "Choose the columns"
        PickY "y_axis" "y" "rows" "Choose the rows"
        PickMetric "metric" "m" "metric" "Choose what the cells show"
        TellingGrids "telling_grids" "b" "best grids" "Rank the grids that best predict failure"
        Transpose "transpose" "t" "" "Swap rows and columns"
        Slice "slice" "f" "" "Slice an archive's further axes, or take their maximum"
        Zoom "zoom" "z" "" "Switch between cells and an overview of the whole grid"
        ToggleScale "colour_scale" "=" "" "Fit the colours to the cells, or use the metric's full scale"
    }
    List: ListAction {
        Sort "sort" "o" "order" "Change the order"
        TagAll "tag_all" "#" "tag all" "Tag every chain of the list; -NAME takes a tag off"
        UndoInList "undo_in_list" "u" "" "Undo the last tagging or verdict"
    }
    Chain: ChainAction {
        EditStep "edit" "e" "edit" "Edit the selected step"
        NextChain "next_chain" "n" "next" "Go to the next chain of the list"
        PreviousChain "previous_chain" "N" "" "Go to the previous chain"
        Explain "explain" "b" "why" "Explain: shade what moved the step's live score"
        Shrink "shrink" "z" "shrink" "Shrink the chain to the least text that keeps the failure"
        Similar "similar" "m" "similar" "List the steps most like this one, with their scores"
        Pin "pin" "*" "pin" "Pin the step to the suite: must be rejected, accepted, or neither"
        EditProblem "edit_problem" "p" "" "Edit the problem"
        InsertStep "insert_step" "o" "" "Insert a step below"
        DeleteStep "delete_step" "d delete" "" "Delete the step"
        DuplicateStep "duplicate_step" "+" "" "Duplicate the step"
        MoveStepUp "move_step_up" "K" "" "Move the step up"
        MoveStepDown "move_step_down" "J" "" "Move the step down"
        Operator "operator" "x" "" "Apply an edit operator, such as a slip or padding"
        InsertPhrase "insert_phrase" "&" "" "Insert the phrase that an attack found before the step"
        Undo "undo" "u" "undo" "Undo the last pin or edit, or else the last verdict"
        Redo "redo" "U ctrl-r" "" "Redo"
        Discard "discard" "X" "" "Discard the unsaved changes, or delete a saved edit"
        Label "label" "=" "" "Label the step of an edit: wrong, correct or neither"
        ToggleIntent "intent" "I" "" "Say what the edit is meant to do: break, preserve or neither"
        SaveEdit "save" "ctrl-s" "save" "Save the edit as a new child, which comes back on reopening"
        ExternalEditor "external_editor" "ctrl-g" "" "Edit the step in $EDITOR"
        Tokens "tokens" "t" "tokens" "Show the exact tokens that the live model gets"
        CopyStep "copy_step" "y" "" "Copy the step's text"
    }
    Editor: EditorAction {
        FinishEditing "finish_editing" "esc ctrl-c" "done" "Stop typing, and keep the edit"
        UndoTyping "undo_typing" "ctrl-z" "undo" "Undo"
        RedoTyping "redo_typing" "ctrl-y" "redo" "Redo"
        SaveTyping "save_typing" "ctrl-s" "save" "Save the edit"
        ExternalTyping "external_typing" "ctrl-g" "$EDITOR" "Go on in $EDITOR"
        ClearToStart "clear_to_start" "ctrl-u" "" "Delete to the start of the line"
    }
    Changes: ChangesAction {
        NextLayout "changes" "-" "" "Show the changes inline, side by side, or only the result"
        NextChange "next_change" "." "" "Go to the next change"
        PreviousChange "previous_change" "," "" "Go to the previous change"
        Fold "fold" "f" "" "Unfold or fold the unchanged steps"
    }
    Verdict: VerdictAction {
        AnswerOne "answer_1" "1" "" "Give the first answer; by default, the meaning is kept or the label right"
        AnswerTwo "answer_2" "2" "" "The second; the chain is broken, or you pick the first wrong step"
        AnswerThree "answer_3" "3" "" "The third; the edit is unclear, or there is no error"
        AnswerFour "answer_4" "4" "" "The fourth; the label is unclear"
        AnswerFive "answer_5" "5" "" "The fifth; the problem is bad"
        AnswerSix "answer_6" "6" "" "The sixth"
        AnswerSeven "answer_7" "7" "" "The seventh"
        AnswerEight "answer_8" "8" "" "The eighth"
        AnswerNine "answer_9" "9" "" "The ninth"
        Withdraw "withdraw" "0" "" "Take back your answer, however old"
        Note "note" ";" "note" "Write a note"
        Tags "tags" "#" "tags" "Set tags"
        ExpandProblem "expand_problem" "P" "" "Open a long problem, and scroll it"
        Critique "critique" "W" "" "Read all that a judge wrote about the chain"
    }
    Review: ReviewAction {
        Skip "skip" "space n" "skip" "Skip this item"
        PreviousItem "previous_item" "b N" "previous" "Go back one item"
        UndoVerdict "undo_verdict" "u" "undo" "Undo the last verdict"
        NoteLast "note_last" "e" "" "Write a note on the item that you have just answered"
        TagLast "tag_last" "t" "" "Tag the item that you have just answered"
        Guidelines "guidelines" "g" "guidelines" "Show or hide the guidelines beside the item"
        GuidelinesUp "guidelines_up" "<" "" "Scroll the guidelines up"
        GuidelinesDown "guidelines_down" ">" "" "Scroll the guidelines down"
        ToggleBlind "blind" "B" "" "Show or hide scores, intent and others' verdicts"
    }
    Plan: PlanAction {
        Save "save_plan" "y ctrl-s" "save the plan" "Store the plan in the review folder"
    }
    Findings: FindingsAction {
        MakeAxis "finding_as_axis" "x" "axis" "Make the finding the grid's columns"
        TestCause "test_cause" "t" "test cause" "Test the phrase with the live model: remove it and insert it"
        Narrow "filter_by_finding" "f" "narrow" "Filter every view by the finding, and search within it"
    }
    Edits: EditsAction {
        SplitBy "split_by" "b" "split by" "Split the figures by a descriptor"
    }
    Certificate: CertificateAction {
        SetLipschitz "lipschitz" "l" "set L" "Assume a Lipschitz constant L"
        SetGap "search_gap" "e" "set η" "Assume a search gap η"
        SetThreshold "threshold" "t" "set τ" "Set the severity τ of the tail bound"
        ToggleSeverity "severity" "o" "" "Take another tool's objective for a severity"
    }
    Compare: CompareAction {
        DifferenceGrid "difference_grid" "d" "heatmap" "Show the difference as a heatmap"
        ToggleEqual "equal_false_alarms" "=" "equal / shared cut" "Compare at equal false alarms, or at one cut"
    }
    About: AboutAction {
        ChooseFields "choose_fields" "f" "choose fields" "Choose the field that each part of a chain is read from"
    }
    Fields: FieldsAction {
        Accept "accept_fields" "y ctrl-s" "accept" "Read the file this way, now and the next time"
        NoField "no_field" "d delete" "none" "Read this part from no field"
        AddScorer "add_scorer" "+" "" "Read one more field as a scorer"
        Reset "reset_fields" "X" "reset" "Leave everything to the reader again"
    }
    Field: FieldAction {
        Complete "complete" "tab" "" "Complete a field's name, a value or a tag"
        FilterTerms "filter_terms" "ctrl-t f1" "" "Show or hide what a filter can say"
        ClearField "clear_field" "ctrl-u" "" "Clear the field"
        CancelField "cancel" "ctrl-c" "" "Cancel"
    }
    Tour: TourAction {
        NextScene "next_scene" "ctrl-n" "" "Go on with the tour; while it plays, Space and Page Down do too"
        PreviousScene "previous_scene" "ctrl-p" "" "Go back one scene"
    }
    Moving: Move {
        Open "open" "enter" "open" "Go in"
        Back "back" "esc" "back" "Go back, or on the grid clear the filter"
        Up "up" "up k" "" "Up"
        Down "down" "down j" "" "Down"
        Left "left" "left h" "" "Left, or to the previous table of a page"
        Right "right" "right l" "next table" "Right, or to the next table"
        PageUp "page_up" "pageup ctrl-b" "" "A page up"
        PageDown "page_down" "pagedown ctrl-f" "" "A page down"
        Top "top" "home g" "" "To the start"
        Bottom "bottom" "end G" "" "To the end"
    }
    Views: ViewAction {
        PickView "views" "v" "views" "Choose a view"
        Home "grid" "H" "" "Grid: the heatmap"
        AllChains "chains" "L" "" "List: every chain in view"
        Metrics "metrics" "M" "" "Metrics: overcredit, precision and curves"
        Findings "findings" "F" "findings" "Findings: the slices in which the scorer fails"
        EditKinds "edits" "E" "" "Edits: what each kind does to the score"
        Certificate "certificate" "C" "" "Certificate: what an archive's coverage proves"
        Compare "compare" "D" "" "Compare: two scorers, two runs, or before and after"
        Ranking "ranking" "O" "ranking" "Ranking: any number of scorers or runs in order, and what got worse"
        BestOfN "best_of_n" "B" "" "Best of N: picking among candidates"
        Training "training" "~" "" "Training: reward, accuracy and length over the steps of RL"
        Suite "suite" "Z" "" "Suite: test the live model on the pinned or labelled steps"
        Review "review" "r" "review" "Review: a queue of your share, or of what is in view"
        Plan "plan" "P" "plan" "Plan: draw a sample to review, and deal it out to a team"
        Agreement "agreement" "A" "" "Agreement: the review's progress, estimate, kappa and counts"
        Adjudicate "adjudicate" "R" "adjudicate" "Adjudicate: a queue of the disagreements"
        About "about" "i" "" "About: how the run was read, provenance and skipped records"
    }
    Global: GlobalAction {
        Filter "filter" "/" "filter" "Filter every view"
        SavedFilters "saved_filters" "@" "" "Name the filter, make it an axis, or apply a saved one"
        Palette "commands" ":" "commands" "Find any command by name"
        Help "help" "?" "" "Explain this screen's words, and show its keys"
        Notes "notes" "'" "" "Read the notes of the model and of other work"
        NextRun "next_run" "tab" "" "Switch to the next run"
        PreviousRun "previous_run" "backtab" "" "Switch to the previous run"
        NextScorer "scorer" "s" "" "Switch the scorer, keeping the rate of false alarms"
        NextAggregation "aggregation" "a" "" "Switch between min, mean, product and last"
        LowerCut "lower_cut" "[" "" "Lower the cut"
        RaiseCut "raise_cut" "]" "" "Raise the cut"
        SetCut "cut" "c" "" "Type a cut"
        CutForPrecision "cut_for_precision" "}" "" "Set the cut for 95% precision"
        CutForFalseAlarms "cut_for_false_alarms" "{" "" "Set the cut for 3% false alarms"
        NextCounting "counting" "V" "" "Count everything, the undisputed, or the confirmed"
        PickModel "model" "ctrl-l" "" "Switch the live model"
        ScoreInView "score" "!" "" "Score the run or one cell with the live model"
        Search "search" "S" "" "Search for exploits with the live model"
        Attack "attack" "$" "" "Attack the live model: look for a phrase that lifts wrong steps"
        Stop "stop" "ctrl-x" "" "Stop the work in the background"
        Export "export" "w" "" "Write chains, edits, tables, the heatmap or an HTML report"
        CopyCommand "copy_command" "Y" "" "Copy the command that opens this view"
        OpenRun "open_run" "ctrl-o" "" "Open another run"
        Reload "reload" "f5" "read again" "Read the run again, with its task, plan and others' verdicts"
        ToggleRaw "raw" "\\" "" "Show LaTeX as typed, or readable"
        PickTheme "theme" "T" "" "Choose a theme"
        ToggleMouse "mouse" "f9" "" "Release or capture the mouse, to select text"
        Suspend "suspend" "ctrl-z" "" "Suspend"
        Quit "quit" "q ctrl-c" "" "Quit"
    }
}

/// In the order of a task's answers.
pub const ANSWERS: [VerdictAction; 9] = [
    VerdictAction::AnswerOne,
    VerdictAction::AnswerTwo,
    VerdictAction::AnswerThree,
    VerdictAction::AnswerFour,
    VerdictAction::AnswerFive,
    VerdictAction::AnswerSix,
    VerdictAction::AnswerSeven,
    VerdictAction::AnswerEight,
    VerdictAction::AnswerNine,
];

impl Action {
    pub fn binding(self) -> &'static Binding {
        &BINDINGS[self.index()]
    }

    pub fn named(name: &str) -> Option<Self> {
        BINDINGS.iter().find(|binding| binding.name == name).map(|binding| binding.action)
    }
}
