- insert:
    - id: tagmemd
      name: dsh-tagmemd
      config: {}
