//! Where every format's records go: they are mapped, checked, and given to their runs.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use icu_normalizer::ComposingNormalizerBorrowed;
use serde_json::{Map, Value};
use turnproof_domain::text::clipped;
use turnproof_domain::{
    ColumnPreview, ConversationKey, FilePreview, Preview, Remark, Target, Turn, check_name,
};

use super::ImportOptions;
use super::earlier::Earlier;
use super::fields::Fields;
use super::mapping::{self, Basis};
use super::row::{MAX_TURNS, Row};
use crate::export::Header;

const MAX_ROWS: usize = 2_000_000;
pub const MAX_COLUMNS: usize = 2000;
/// The limit on runs in one import. More suggests that the wrong column was taken for `model`.
const MAX_RUNS: usize = 200;
const MAX_ERRORS: usize = 20;
const MAX_WARNINGS: usize = 100;
const EXAMPLES: usize = 3;
/// The fields that identify a conversation. In a row with several turns, they apply to every turn.
pub const IDENTITY: [&str; 5] = ["model", "suite", "task_id", "variant", "sample"];

pub type Prompts = Arc<HashMap<String, String>>;
pub type RawRow = Map<String, Value>;

/// Returns the key in `Prompts` of a task's prompt or, given a `kind`, of that instruction's text.
pub fn prompt_key(task_id: &str, kind: Option<&str>) -> String {
    kind.map_or_else(|| task_id.into(), |kind| format!("{task_id}\n{kind}"))
}

/// A file, or a sheet of one.
#[derive(Clone, Default)]
pub struct Part {
    pub label: String,
    /// What this part's records are called in messages.
    pub unit: &'static str,
    /// The model for rows that do not name one, if the user did not name one either.
    pub model: Option<String>,
    /// The suite for rows that do not name one, if neither the user nor the task id gives one.
    pub suite: Option<String>,
    pub sheet: Option<String>,
    pub decimal_comma: bool,
}

impl Part {
    pub fn is_called(&self, name: &str) -> bool {
        self.label == name || self.sheet.as_deref() == Some(name)
    }
}

#[derive(Clone, Copy)]
pub struct Place {
    part: u32,
    row: u32,
}

/// One turn, as a file gave it.
pub struct Entry {
    /// The position of the turn's run in `Reading::runs`.
    pub run: usize,
    pub key: ConversationKey,
    pub rejected: Vec<Turn>,
    pub turn: Turn,
    /// The verdict that was first uploaded, if an export's verdict is a grader's and differs from
    /// it.
    pub disputed_claim: Option<bool>,
    pub place: Place,
    /// How many entries came before it.
    pub ordinal: u32,
}

/// What became of an entry.
pub enum Taken {
    Kept,
    Repeats(Place),
    Contradicts(Place),
}

pub struct Reading<'a> {
    pub options: &'a ImportOptions,
    pub preview: Preview,
    /// Each run's model, and its header if it is an export.
    pub runs: Vec<(String, Option<Header>)>,
    pub earlier: Earlier,
    /// Prompts and instructions by `prompt_key`, for formats whose files leave them out.
    pub prompts: Prompts,
    /// The id of a task whose prompt was needed and is not in `prompts`.
    pub wants_prompts_of: Option<String>,
    take: &'a mut dyn FnMut(Entry) -> io::Result<Taken>,
    parts: Vec<Part>,
    /// The run of the export whose rows are being read.
    export: Option<usize>,
    /// The last record's column names and, for each, its target and its position in the preview.
    layout: (Vec<String>, Vec<(Target, usize)>),
    entries: u32,
    /// The first spelling of each name with accents, by its normal form.
    spellings: HashMap<String, String>,
    lacks_model: bool,
}

impl<'a> Reading<'a> {
    pub fn new(
        options: &'a ImportOptions,
        prompts: Prompts,
        take: &'a mut dyn FnMut(Entry) -> io::Result<Taken>,
    ) -> Self {
        let (preview, runs, parts, layout) = Default::default();
        Self {
            options,
            preview,
            runs,
            earlier: Earlier::default(),
            prompts,
            wants_prompts_of: None,
            take,
            parts,
            export: None,
            layout,
            entries: 0,
            spellings: HashMap::new(),
            lacks_model: false,
        }
    }

    /// Returns this reading with a new `take` callback, which ends the old callback's borrows.
    pub fn handing_to<'b>(
        self,
        take: &'b mut dyn FnMut(Entry) -> io::Result<Taken>,
        options: &'b ImportOptions,
    ) -> Reading<'b> {
        let Self { preview, runs, parts, prompts, wants_prompts_of, .. } = self;
        Reading { preview, runs, parts, wants_prompts_of, ..Reading::new(options, prompts, take) }
    }

    pub fn begin_file(&mut self, file: FilePreview, unit: &'static str) {
        self.begin_part(Part { label: file.name.clone(), unit, ..Part::default() });
        self.preview.files.push(file);
    }

    pub fn begin_part(&mut self, part: Part) {
        self.export = None;
        self.parts.push(part);
    }

    pub fn part(&self) -> Part {
        self.parts.last().cloned().unwrap_or_default()
    }

    /// Adds to what the preview says about the file.
    pub fn detail(&mut self, text: impl Into<String>) {
        self.preview
            .files
            .last_mut()
            .into_iter()
            .zip([text.into()])
            .for_each(|(file, text)| file.details.push(text));
    }

    fn here(&self, row: usize) -> Place {
        Place { part: self.parts.len() as u32 - 1, row: row as u32 }
    }

    /// Describes a place for a message. Row 0 stands for the file or sheet as a whole.
    pub fn describe(&self, Place { part, row }: Place) -> String {
        let Part { label, unit, .. } = &self.parts[part as usize];
        if row == 0 { label.clone() } else { format!("{label} {unit} {row}") }
    }

    pub fn place(&self, row: usize) -> String {
        self.describe(self.here(row))
    }

    pub fn warn(&mut self, row: usize, text: impl Into<String>) {
        self.warn_at(Some(self.here(row)), text);
    }

    pub fn warn_at(&mut self, place: Option<Place>, text: impl Into<String>) {
        self.preview.warning_count += 1;
        if self.preview.warnings.len() < MAX_WARNINGS || place.is_none() {
            self.preview.warnings.push(Remark::new(place.map(|place| self.describe(place)), text));
        }
    }

    /// Records an error in a row. Reading goes on, so that several errors can be fixed at once.
    pub fn refuse(&mut self, row: usize, text: impl Into<String>) -> io::Result<()> {
        self.refuse_with(Remark::new(Some(self.place(row)), text))
    }

    pub fn refuse_with(&mut self, remark: Remark) -> io::Result<()> {
        self.preview.errors.push(remark);
        match self.preview.errors.len() {
            ..MAX_ERRORS => Ok(()),
            _ => Err(io::Error::other(format!("reading stopped after {MAX_ERRORS} errors"))),
        }
    }

    pub fn begin_export(&mut self, header: Header) -> io::Result<()> {
        header
            .unstarted
            .iter()
            .flat_map(|key| [&key.suite, &key.task_id])
            .chain([&header.model])
            .try_for_each(|name| check_name(name))
            .map_err(|why| io::Error::other(format!("a name in its header {why}")))?;
        if !(1..=MAX_TURNS).contains(&header.manifest.turns) {
            return Err(io::Error::other(format!(
                "its manifest's \"turns\" must be from 1 to {MAX_TURNS}"
            )));
        }
        self.export = Some(self.open(header.model.clone(), Some(header))?);
        Ok(())
    }

    pub fn record(&mut self, row: usize, record: RawRow) -> io::Result<()> {
        self.lay_out(&record)?;
        let mut fields = Fields {
            decimal_comma: self.parts.last().is_some_and(|part| part.decimal_comma),
            ..Fields::default()
        };
        let mut by_turn = BTreeMap::new();
        for ((column, value), (target, position)) in record.into_iter().zip(self.layout.1.clone()) {
            let is_gap = value.is_null() && !self.preview.columns[position].examples.is_empty();
            if is_gap && matches!(target, Target::Field("model" | "suite")) {
                self.warn(
                    row,
                    format!(
                        "{:?} is empty here and filled in above; it is not carried down",
                        clipped(&column, 60)
                    ),
                );
            }
            note_example(&mut self.preview.columns[position].examples, &value);
            let rival = match target {
                Target::Field(field) if !value.is_null() => {
                    fields.values.insert(field, (column.clone(), value.clone()))
                }
                Target::PassedAt(turn) => by_turn.insert(turn, (column.clone(), value.clone())),
                _ => None,
            };
            if let Some((other, _)) = rival.filter(|(_, other)| *other != value) {
                return self.refuse(
                    row,
                    format!(
                        "{:?} and {:?} are both read as {target}, and differ",
                        other.trim(),
                        column.trim()
                    ),
                );
            }
        }
        if by_turn.is_empty() {
            return self.add(row, fields);
        }
        let own_turn = fields.clone().count("turn", MAX_TURNS.into());
        if let Ok(Some(turn)) = own_turn {
            let verdict = by_turn.remove(&(turn as u32)).filter(|(_, value)| !value.is_null());
            fields.values.extend(verdict.map(|verdict| ("passed", verdict)));
        }
        if own_turn != Ok(None) {
            return self.add(row, fields);
        }
        for (_, (column, _)) in fields.values.extract_if(.., |field, _| !IDENTITY.contains(field)) {
            self.warn(
                row,
                format!(
                    "{:?} was left out, since this row stands for several turns",
                    clipped(&column, 60)
                ),
            );
        }
        for (turn, verdict) in by_turn {
            let mut one = fields.clone();
            one.values.insert("turn", ("turn".into(), turn.into()));
            one.values.extend((!verdict.1.is_null()).then_some(("passed", verdict)));
            self.add(row, one)?;
        }
        Ok(())
    }

    fn lay_out(&mut self, record: &RawRow) -> io::Result<()> {
        if record.keys().eq(&self.layout.0) {
            return Ok(());
        }
        let mut layout = Vec::new();
        for (name, (target, basis)) in
            record.keys().zip(mapping::resolve(record.keys(), &self.options.mapping))
        {
            let known = self.preview.columns.iter().position(|column| column.name == *name);
            layout.push((target, known.unwrap_or(self.preview.columns.len())));
            if known.is_some() {
                continue;
            } else if self.preview.columns.len() == MAX_COLUMNS {
                return Err(io::Error::other(format!("it has over {MAX_COLUMNS} columns")));
            }
            if basis == Basis::Guess && target != Target::Ignore {
                self.warn(0, format!("the column {:?} is read as {target}", clipped(name, 60)));
            }
            self.preview.columns.push(ColumnPreview {
                name: name.clone(),
                target,
                examples: Vec::new(),
            });
        }
        self.layout = (record.keys().cloned().collect(), layout);
        Ok(())
    }

    fn add(&mut self, number: usize, fields: Fields) -> io::Result<()> {
        let mut warnings = Vec::new();
        let mut row = match Row::parse(fields, &mut warnings) {
            Ok(row) => row,
            Err(why) => return self.refuse(number, why),
        };
        warnings.into_iter().for_each(|text| self.warn(number, text));
        let names = row.model.iter_mut().chain(&mut row.suite);
        names.chain([&mut row.task_id, &mut row.variant]).for_each(|name| self.respell(name));
        let Some(run) = self.run_for(row.model)? else {
            if std::mem::replace(&mut self.lacks_model, true) {
                return Ok(());
            }
            let why = "it names no model; give the model's name for the whole upload";
            return self
                .refuse_with(Remark::new(Some(self.place(number)), why).with_flag("--model"));
        };
        let (index, length) =
            (row.turn.index, self.runs[run].1.as_ref().map(|header| header.manifest.turns));
        if let Some(turns) = length.filter(|turns| index >= *turns) {
            return self.refuse(
                number,
                format!("\"turn\" is {index}, and the manifest has {turns} turns"),
            );
        }
        if self.entries as usize == MAX_ROWS {
            return Err(io::Error::other(format!(
                "one import can hold at most {MAX_ROWS} turns; split it by model"
            )));
        }
        let suite = (row.suite.or_else(|| self.options.suite.clone()))
            .or_else(|| Some(self.options.suite_of_task(&row.task_id)?.into()))
            .or_else(|| self.part().suite)
            .unwrap_or_else(|| "unnamed".into());
        let key = ConversationKey {
            suite,
            task_id: row.task_id.clone(),
            variant: row.variant,
            sample: row.sample,
        };
        self.entries += 1;
        let entry = Entry {
            run,
            key,
            turn: row.turn,
            rejected: row.rejected,
            disputed_claim: row.disputed_claim,
            place: self.here(number),
            ordinal: self.entries - 1,
        };
        match (self.take)(entry)? {
            Taken::Kept => {}
            Taken::Repeats(first) => {
                self.warn(number, format!("it repeats {}, and counts once", self.describe(first)))
            }
            Taken::Contradicts(first) => {
                let (task, first) = (row.task_id, self.describe(first));
                let way_out = "remove one, or tell them apart with \"sample\"";
                self.refuse(
                    number,
                    format!("turn {index} of {task} differs from the one in {first}; {way_out}"),
                )?;
            }
        }
        Ok(())
    }

    /// Replaces a name with its first-seen Unicode spelling. An accent can be stored with its
    /// letter or after it, and looks the same either way.
    fn respell(&mut self, name: &mut String) {
        if !name.is_ascii() {
            let normal = ComposingNormalizerBorrowed::new_nfc().normalize(name).into_owned();
            name.clone_from(self.spellings.entry(normal).or_insert_with(|| name.clone()));
        }
    }

    fn run_for(&mut self, model: Option<String>) -> io::Result<Option<usize>> {
        let in_export =
            |run: &usize| model.as_ref().is_none_or(|model| *model == self.runs[*run].0);
        if let Some(run) = self.export.filter(in_export) {
            return Ok(Some(run));
        }
        let Some(model) =
            model.or_else(|| self.options.model.clone()).or_else(|| self.part().model)
        else {
            return Ok(None);
        };
        match self.runs.iter().position(|(known, header)| header.is_none() && *known == model) {
            Some(run) => Ok(Some(run)),
            None => {
                let alike = self
                    .runs
                    .iter()
                    .find(|(known, _)| *known != model && mapping::same_name(known, &model));
                if let Some((known, _)) = alike {
                    let text = format!("{known:?} and {model:?} look alike, and make two runs");
                    self.warn_at(None, text);
                }
                self.open(model, None).map(Some)
            }
        }
    }

    fn open(&mut self, model: String, header: Option<Header>) -> io::Result<usize> {
        check_name(&model).map_err(|why| io::Error::other(format!("the model's name {why}")))?;
        if self.runs.len() == MAX_RUNS {
            return Err(io::Error::other(format!("one import can hold at most {MAX_RUNS} models")));
        }
        self.runs.push((model, header));
        Ok(self.runs.len() - 1)
    }
}

fn note_example(examples: &mut Vec<String>, value: &Value) {
    if examples.len() < EXAMPLES && !value.is_null() {
        let shown = value
            .as_str()
            .map_or_else(|| clipped(&value.to_string(), 40), |text| clipped(text.trim(), 40));
        if !examples.contains(&shown) {
            examples.push(shown);
        }
    }
}
