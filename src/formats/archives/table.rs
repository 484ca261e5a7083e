//! An archive that has a record for each elite, as pyribs and most home-made searches write it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use prmscope_core::chain::{Archive, Chain, Elite, FieldSummary};
use prmscope_core::text::clip;
use serde_json::Value;

use super::columns::{self, Column, flattened};
use super::document::LISTED_AS_ELITES;
use super::roles::{self, Roles};
use super::stated::Stated;
use super::{categorical, placing, vector_fields};
use crate::guess::Flat;
use crate::guess::names::{ELITES, says, says_only};
use crate::layouts::{Converted, keys};
use crate::remarks::Topic;
use crate::roles::{Mapping, Role};
use crate::{Fields, ReadOptions, Remarks, limits, loose};

#[derive(PartialEq)]
pub struct Table {
    roles: Roles,
    stated: Stated,
    /// pyribs' measures are words.
    is_categorical: bool,
    vector_fields: Vec<String>,
    /// The field that is false in the rows of empty cells, and the objective that they have.
    occupancy: Option<(String, Option<Value>)>,
    chain_columns: Flat,
}

pub fn is_called_archive(path: &Path) -> bool {
    says(&path.file_stem().unwrap_or_default().to_string_lossy(), ELITES)
}

/// The roles of a sample's fields, the grid that it states, and its rows as the roles name their fields.
pub(super) fn survey(
    sample: &[&Fields],
    is_called_archive: bool,
    map: &[Mapping],
) -> Result<Option<(Roles, Stated, Vec<Fields>)>> {
    let is_called_archive = is_called_archive || sample.iter().any(|row| row.contains_key(LISTED_AS_ELITES));
    if !roles::may_be_an_archive(sample, is_called_archive, map) {
        return Ok(None);
    }
    let mut rows: Vec<Fields> = sample.iter().map(|&fields| flattened(fields.clone())).collect();
    let stated = Stated::of(&rows);
    for row in &mut rows {
        row.retain(|path, _| !stated.0.contains_key(path) && path != LISTED_AS_ELITES);
    }
    let roles = roles::find(&rows.iter().collect::<Vec<_>>(), is_called_archive, map)?;
    Ok(roles.map(|roles| (roles, stated, rows)))
}

impl Table {
    /// `None` if the records are no archive.
    pub fn recognise(
        path: &Path,
        sample: &[&Fields],
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Option<Self>> {
        let lists_records = options.map.iter().any(|mapping| mapping.role == Role::Records);
        let (mut roles, stated, rows) = match survey(sample, is_called_archive(path), &options.map) {
            Ok(Some(found)) => found,
            // The fields may be those of the records inside these.
            Err(error) if !lists_records => return Err(error),
            Ok(None) | Err(_) => return Ok(None),
        };
        ensure!(
            roles.measures.len().max(roles.cell_width) <= limits::AXES,
            "it has more than the limit of {} measures",
            limits::AXES
        );
        ensure!(
            !roles.is_pyribs || roles.cell.len() <= 1 || roles.cell.len() == roles.measures.len(),
            "it has {} index columns for {} measures",
            roles.cell.len(),
            roles.measures.len()
        );
        let whole: Vec<&Fields> = rows.iter().collect();
        let columns = Column::all(&whole);
        let holds_words = |column: &Column<'_>| {
            roles.measures.iter().any(|path| path == column.path) && !column.holds_numbers()
        };
        let is_categorical = roles.is_pyribs && columns.iter().any(holds_words);
        let vector_fields = if roles.is_pyribs { vector_fields::among(&keys(&whole)) } else { Vec::new() };

        let rest: Vec<Fields> =
            rows.iter().map(|row| the_rest(row.clone(), &roles, &vector_fields)).collect();
        let mut options = options.clone();
        options.map.retain(|mapping| !roles::is_of_archives(mapping) && mapping.role != Role::Records);
        let chain_columns = Flat::recognise(&rest.iter().collect::<Vec<_>>(), &options, remarks)?;
        tell(&mut roles, &columns, remarks);
        let occupancy = occupancy(&rows, &columns, &roles.objective);
        remarks.unread.retain(|path| occupancy.as_ref().is_none_or(|(flag, _)| flag != path));
        Ok(Some(Self { roles, stated, is_categorical, vector_fields, occupancy, chain_columns }))
    }

    pub fn name(&self) -> &'static str {
        if self.roles.is_pyribs { "pyribs archive" } else { "archive" }
    }

    /// Until [`Self::place_elites`] has run, the elite's cell is as the file has it.
    pub fn elite(&self, fields: Fields, index: usize) -> Result<Converted> {
        let Roles { objective, is_pyribs, .. } = &self.roles;
        let mut row = flattened(fields);
        row.retain(|path, _| !self.stated.0.contains_key(path) && path != LISTED_AS_ELITES);
        if let Some((flag, mark)) = &self.occupancy
            && is_false(&row, flag)
            && row.get(objective) == mark.as_ref()
        {
            return Ok(self.empty_cell(&row, &format!("its `{flag}` is false")));
        }
        if !is_pyribs && row.get(objective).is_none_or(columns::is_empty) {
            let empty = self.empty_cell(&row, &format!("it has no `{objective}`"));
            let mut rest = the_rest(row, &self.roles, &self.vector_fields);
            rest.shift_remove(Role::Objective.name());
            let chain = self.chain_columns.chain(rest, index);
            return Ok(chain.map_or(empty, |chain| Converted { chains: vec![chain], warning: None }));
        }
        let field = |path: &String| {
            let value = row.get(path).filter(|value| !value.is_null());
            value.cloned().with_context(|| format!("`{path}` is missing"))
        };
        let objective = loose::finite(field(objective)?).with_context(|| format!("`{objective}`"))?;
        let (mut measures, mut kept) = (Vec::new(), Vec::new());
        for path in &self.roles.measures {
            if self.is_categorical {
                kept.push((path, word(field(path)?).with_context(|| format!("`{path}`"))?.into()));
            } else if *is_pyribs {
                measures.push(loose::finite(field(path)?).with_context(|| format!("`{path}`"))?);
            } else if let Ok(value) = field(path) {
                measures.extend(columns::parts(&value).iter().flatten().filter_map(columns::number));
                kept.extend(columns::number(&value).map(|number| (path, number.into())));
            }
        }
        let mut parts = Vec::new();
        for path in &self.roles.cell {
            let value = field(path)?;
            if *is_pyribs {
                let index = loose::index(value.clone()).with_context(|| format!("`{path}`"))?;
                ensure!(
                    index < Archive::MAX_CELLS,
                    "the index is over the limit of {} cells",
                    Archive::MAX_CELLS
                );
            }
            parts.extend(columns::parts(&value).with_context(|| format!("`{path}` is no cell"))?);
        }
        let width = self.roles.cell_width;
        ensure!(parts.len() == width, "its cell has {} parts, but the others have {width}", parts.len());

        let mut chain = self.chain_columns.chain(the_rest(row, &self.roles, &self.vector_fields), index)?;
        for (path, value) in kept {
            chain.fields.insert(path, value);
        }
        let objective = if self.roles.is_negated { 0.0 - objective } else { objective };
        chain.elite = Some(Box::new(Elite { objective, cell: Vec::new(), measures }));
        placing::hold_cell(&mut chain, parts);
        Ok(Converted { chains: vec![chain], warning: None })
    }

    /// It shows how far the grid reaches, so it stays among the chains until they are placed.
    fn empty_cell(&self, row: &Fields, why: &str) -> Converted {
        let parts = self.roles.cell.iter().filter_map(|path| columns::parts(row.get(path)?)).flatten();
        Converted {
            chains: Vec::from_iter(placing::empty_cell(parts, self.roles.cell_width)),
            warning: Some(format!("{why}, so it was taken for an empty cell")),
        }
    }

    /// Works out the grid, unless a header has given it, and gives each elite its cell in it.
    pub fn place_elites(
        &self,
        chains: &mut Vec<Chain>,
        of_header: Option<Archive>,
        options: &ReadOptions,
        remarks: &mut Remarks,
    ) -> Result<Archive> {
        let empty_cells = placing::take_empty_cells(chains);
        if self.is_categorical {
            return categorical::place_elites(chains, &self.roles.measures, options, &mut remarks.notes);
        }
        if let Some(archive) = of_header.filter(|_| self.roles.cell == [Role::Cell.name()]) {
            return Ok(archive);
        }
        placing::place_elites(chains, &empty_cells, &self.roles, &self.stated, options, remarks)
    }
}

fn is_false(row: &Fields, path: &str) -> bool {
    row.get(path).is_some_and(|value| {
        value == false || value.as_str().is_some_and(|it| it.eq_ignore_ascii_case("false"))
    })
}

/// A flag such as `valid`, if the rows in which it is false have one objective, as placeholders do.
fn occupancy(rows: &[Fields], columns: &[Column<'_>], objective: &str) -> Option<(String, Option<Value>)> {
    let flag = columns.iter().find(|column| says_only(column.name(), "valid occupied filled is"))?.path;
    let objectives: Vec<_> =
        rows.iter().filter(|row| is_false(row, flag)).map(|row| row.get(objective)).collect();
    let mark = *objectives.first()?;
    let are_placeholders =
        mark.and_then(columns::number) <= Some(0.0) && objectives.iter().all(|it| *it == mark);
    (are_placeholders && objectives.len() < rows.len()).then(|| (flag.to_owned(), mark.cloned()))
}

fn word(value: Value) -> Result<String> {
    value.as_bool().map_or_else(|| loose::text(value), |truth| Ok(truth.to_string()))
}

/// What makes the elite's chain. Its `objective` lets it be one without steps.
fn the_rest(mut row: Fields, roles: &Roles, vector_fields: &[String]) -> Fields {
    vector_fields::gather(&mut row, vector_fields);
    row.retain(|path, _| {
        *path != roles.objective && !roles.cell.contains(path) && !roles.measures.contains(path)
    });
    for role in [Role::Objective, Role::Cell, Role::Measures] {
        if let Some(unread) = row.shift_remove(role.name()) {
            row.insert(format!("{}_", role.name()), unread);
        }
    }
    row.insert(Role::Objective.name().to_owned(), 0.into());
    row
}

/// Adds the archive's own parts to what is said of the chains.
fn tell(roles: &mut Roles, columns: &[Column<'_>], remarks: &mut Remarks) {
    remarks.roles.retain(|(part, _)| part != Role::Objective.name());
    remarks.fields.retain(|field| field.path != Role::Objective.name());
    let objective = std::slice::from_ref(&roles.objective);
    for (role, paths) in
        [(Role::Objective, objective), (Role::Cell, &roles.cell), (Role::Measures, &roles.measures)]
    {
        if !paths.is_empty() {
            let sign = (role == Role::Objective && roles.is_negated).then_some(roles::NEGATED);
            remarks.roles.push((role.name().to_owned(), String::from_iter(sign) + &paths.join(",")));
        }
        for column in columns.iter().filter(|column| paths.iter().any(|path| path == column.path)) {
            let shape = if column.holds_numbers() { "number" } else { role.name() };
            let example =
                column.values().next().map(|value| clip(&value.to_string(), 40)).unwrap_or_default();
            remarks.fields.push(FieldSummary { path: column.path.to_owned(), shape, example });
        }
    }
    if roles.cell.is_empty() && roles.measures.is_empty() {
        remarks.notes.push(Topic::InferredGrid.saying(
            "no field places the elites; --map cell=A,B names their bins, and --map measures=A,B their measures",
        ));
    }
    for (why, offers) in std::mem::take(&mut roles.questions) {
        remarks.ask(why, offers);
    }
}
