import sys

from sample_runs import FOLDER

sys.path.append(str(FOLDER))  # the samples import each other as scripts do
