# Paths start from the folder in which Snakemake runs. The README describes every key.
panel: ../data/panel.vcf.gz
map: ../data/chr20.map
targets: ../data/typed.vcf.gz
settings:
  gp: true
