"""An experiment on one animal: does cutting dopamine to the motor loop prevent relapse?"""

from pathlib import Path

import striosome

task = striosome.load_task(Path(__file__).parent / "data" / "relapse.toml")
lesion = striosome.Intervention(target="dopamine", levels=[0], scale=0)

for name, interventions in [("intact", []), ("lesioned", [lesion])]:
    result = striosome.learn(task, interventions=interventions, seeds=4)
    print(name, result.phases.groupby("phase", sort=False).drug_share.mean().round(2).to_dict())
    result.save(f"results/relapse/{name}")
