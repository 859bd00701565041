"""What each metric and figure means, in a line."""

METRICS = {
    "auprc": "Area under the precision-recall curve of the word scores against the human rationale.",
    "agreement@1": "How often the best word is one that people marked most.",
    "token_f1": "Overlap of the selected words with the marked ones.",
    "iou_f1": "The same for runs of words, matched by their intersection over union.",
    "phrase_spearman": "Rank correlation of the phrases' scores with people's labels of them.",
    "phrase_sign_accuracy": "How often a phrase's score has the sign of its label.",
    "aucpc": "Area under the comprehensiveness perturbation curve: the fall in the output as top words are removed.",
    "aospc": "Area over the sufficiency perturbation curve: how much of the output the top words keep alone.",
    "comprehensiveness": "The mean fall in the output when the top words are removed.",
    "sufficiency": "The mean fall in the output when only the top words are kept. Lower is better.",
    "comprehensiveness_normalised": "Comprehensiveness between the worst order of a text's words (0) and the best (1).",
    "sufficiency_normalised": "Sufficiency between the best order of a text's words (0) and the worst (1).",
    "aucpc_ho": "High-order AUCPC: with phrases in place of words, over the tree's levels.",
    "aospc_ho": "High-order AOSPC: with phrases in place of words, over the tree's levels.",
    "macro_f1": "The mean of the classes' F1.",
    "auroc": "Area under the ROC curve: the chance that a post of the class scores above one that is not.",
    "flagged": "The share of the posts that the model decides are of the class.",
    "false_positive_rate": "The share flagged of the posts that are not of the class.",
    "false_negative_rate": "The share missed of the posts that are.",
    "subgroup": "AUROC on the group's own posts.",
    "bpsn": "Background positive, subgroup negative AUROC: low when the group draws false alarms.",
    "bnsp": "Background negative, subgroup positive AUROC: low when its posts of the class are missed.",
}

FIGURES = {
    "methods": "Each method's mean on each metric, with its 95% interval.",
    "plausibility": "How well the word scores agree with the human rationales. Higher is better.",
    "faithfulness": "The fall in the output as the words above a threshold are removed (left: higher is better) or "
    "kept alone (right: lower is better). Both areas are higher for a better method.",
    "level_support": "How many posts reach each level of the tree, and how much of a post its longest phrase covers.",
    "level_curves": "The faithfulness curves of each level of the tree, as they are and weighted.",
    "classifier_val": "The classifier's decisions and ROC curve on the validation posts.",
    "classifier_test": "The classifier's decisions and ROC curve on the test posts.",
    "bias": "The bias AUCs of each target community. Higher is better.",
    "training": "Loss and validation scores by epoch.",
    "data_counts": "The number of posts in each split.",
    "data_distributions": "Measures of the posts' text, by split and class.",
    "cloud_words": "The words with the largest mean share of a post's scores, without stop words.",
    "cloud_pairs": "The two-word phrases with the largest mean share of a post's scores.",
    "tree_short": "The tree of a short post.",
    "tree_medium": "The tree of a post of middle length.",
    "tree_long": "The tree of a long post.",
}
"""By how a figure's name begins."""


def caption_of(figure: str) -> str:
    return next(caption for start, caption in FIGURES.items() if figure.startswith(start))
