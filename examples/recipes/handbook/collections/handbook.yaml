description: The staff handbook
source: ${{ params.source }}
groups: [handbook-readers]
