//! Scores as tables.

use std::collections::BTreeMap;

use super::{AMINO_ACIDS, Change, ChangeId, Posterior, Scores, code::residue_index, mass_shift_da};
use crate::{Column, Context, Error, Result, Table, Texts};

/// The changes that are summed between two polls for cancellation.
const POLLED_CHANGES: usize = 1 << 16;

impl Scores {
    /// The names of the columns of [`changes_table`](Self::changes_table).
    pub fn column_names(&self) -> Vec<String> {
        let mut names = vec!["id", "cds_position", "ref", "alt", "posterior", "hgvs_c", "hgvs_p"];
        names.extend(["ref_aa", "alt_aa", "mass_shift"]);
        names.extend(["chrom", "pos", "strand"].iter().filter(|_| self.changes().has_genome()));
        names.extend(self.changes().has_observed().then_some("observed"));
        let further = self.posteriors()[1..].iter();
        let further =
            further.map(|other| format!("posterior:{}:{}", other.model, other.prior.name()));
        names.into_iter().map(String::from).chain(further).collect()
    }

    /// The ranked changes. This takes some 150 bytes a row, where writing a file takes none.
    pub fn changes_table(&self, context: &Context) -> Result<Table> {
        let (names, has_genome) = (self.column_names(), self.changes().has_genome());
        Table::in_pieces(self.ranked().len(), context, |rows| {
            let columns = self.columns_of(&self.ranked()[rows], has_genome);
            names.iter().zip(columns).fold(Table::new(), |table, (name, own)| table.with(name, own))
        })
    }

    /// In the order of [`column_names`](Self::column_names).
    fn columns_of(&self, ids: &[ChangeId], has_genome: bool) -> Vec<Column> {
        let changes = self.changes();
        let rows: Vec<_> = ids.iter().map(|&id| changes.get(id)).collect();
        let text = |write: fn(&Change, &mut String)| Column::Text(Texts::written(&rows, write));
        let integer = |value: fn(&Change) -> u32| {
            Column::Integer(rows.iter().map(|row| value(row).into()).collect())
        };
        let posterior = |own: &Posterior| Column::Real(ids.iter().map(|&id| own.of(id)).collect());
        let mut columns = vec![
            text(|row, out| out.push_str(row.transcript.id())),
            integer(|row| row.cds_position()),
            text(|row, out| out.push(row.bases()[0].into())),
            text(|row, out| out.push(row.bases()[1].into())),
            posterior(&self.posteriors()[0]),
            text(|row, out| row.push_hgvs_coding(out)),
            text(|row, out| row.push_hgvs_protein(out)),
            text(|row, out| out.push(row.amino_acids()[0].into())),
            text(|row, out| out.push(row.amino_acids()[1].into())),
            Column::Real(rows.iter().map(Change::mass_shift_da).collect()),
        ];
        if has_genome {
            columns.extend([
                text(|row, out| out.extend(row.transcript.chrom())),
                integer(|row| row.position_bp()),
                text(|row, out| out.push(row.transcript.strand_sign())),
            ]);
        }
        if changes.has_observed() {
            let observed = ids.iter().map(|&id| changes.is_observed(id).into());
            columns.push(Column::Integer(observed.collect()));
        }
        columns.extend(self.posteriors()[1..].iter().map(posterior));
        columns
    }

    /// The distinct mass shifts of the changes that are kept, the likeliest first: `mass_offset`,
    /// the summed `posterior`, the number of `changes`, and the `substitutions`.
    pub fn mass_offsets_table(&self, context: &Context) -> Result<Table> {
        let mut pairs = [[(0.0, 0_u64); 20]; 20];
        for (rank, &id) in self.ranked().iter().enumerate() {
            if rank.is_multiple_of(POLLED_CHANGES) {
                context.check()?;
            }
            if let [Some(from), Some(to)] = self.changes().amino_acids(id).map(residue_index) {
                pairs[from][to].0 += self.posteriors()[0].of(id);
                pairs[from][to].1 += 1;
            }
        }
        let mut offsets = BTreeMap::<u64, (f64, u64, Vec<String>)>::new();
        for (cell, &(posterior, count)) in pairs.as_flattened().iter().enumerate() {
            let [from, to] = [cell / 20, cell % 20].map(|index| AMINO_ACIDS[index]);
            if count > 0 {
                let offset = offsets.entry(mass_shift_da(from, to).to_bits()).or_default();
                (offset.0, offset.1) = (offset.0 + posterior, offset.1 + count);
                offset.2.push(format!("{}>{}", char::from(from), char::from(to)));
            }
        }
        let mut rows: Vec<_> = offsets.into_iter().collect();
        rows.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        Ok(Table::new()
            .real("mass_offset", rows.iter().map(|row| f64::from_bits(row.0)))
            .real("posterior", rows.iter().map(|row| row.1.0))
            .integer("changes", rows.iter().map(|row| row.1.1))
            .text("substitutions", rows.iter().map(|row| row.1.2.join(","))))
    }

    /// The names of the tables.
    pub const TABLES: [&str; 7] =
        ["changes", "counts", "peptides", "mass_offsets", "auc", "delong", "roc"];

    /// The table that has one of the names in [`TABLES`](Self::TABLES).
    pub fn table(&self, name: &str, context: &Context) -> Result<Table> {
        Ok(match name {
            "changes" => self.changes_table(context)?,
            "peptides" => self.peptides(context)?.table(context)?,
            "mass_offsets" => self.mass_offsets_table(context)?,
            "counts" => self.changes().counts_table(),
            "auc" => self.comparison()?.auc_table(),
            "delong" => self.comparison()?.delong_table(),
            "roc" => self.comparison()?.roc_table(),
            _ => return Err(Error::unknown("table", name, Self::TABLES)),
        })
    }
}
