from lightning_gsir import DATA_SETS, DataSet, Source


@DATA_SETS.register("wikihow_crafts")
class WikiHowCrafts(DataSet):
    """Flow graphs of how-to articles on hobbies and crafts"""

    sources = [
        Source("kskshr/wikiHow-FG-Corpus", "4716cea9795d3945e8fed29eb92c66f2f2db16d0", ["data/Hobbies-and-Crafts"])
    ]
    tasks = ["flow_graph"]
    authors = "Keisuke Shirai, Hirotaka Kameko and Shinsuke Mori"
    licence = "CC BY-NC-SA 3.0"
    citation = 'Shirai et al., "Towards Flow Graph Prediction of Open-Domain Procedural Texts", RepL4NLP 2023.'
