"""What the search knows about English and Chinese words."""

# Forms that a stemmer cannot trace. Those that are also common words of their own (left, saw, bit) stay out.
_FORMS = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
    child:children,kid,kids choose:chose,chosen come:came deal:dealt draw:drew,drawn drink:drank,drunk
    drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown
    foot:feet forbid:forbade,forbidden forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given
    go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held index:indices keep:kept
    know:knew,known lead:led learn:learnt lose:lost make:made man:men mean:meant meet:met mouse:mice
    override:overrode,overridden overwrite:overwrote,overwritten pay:paid person:people rebuild:rebuilt
    rewrite:rewrote,rewritten ride:rode,ridden run:ran say:said see:seen seek:sought sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen stick:stuck swim:swam take:took,taken teach:taught tell:told think:thought
    throw:threw,thrown tooth:teeth understand:understood wake:woke wear:wore,worn win:won woman:women
    write:wrote,written
"""
IRREGULAR = {
    form: base for base, forms in (item.split(":") for item in _FORMS.split()) for form in forms.split(",")
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that shape a question and say nothing of its subject. They are indexed, and left out of queries.
FUNCTION_WORDS = _words("""
    a about after again all also am an and any are as at be because been before being between both but by
    can could did do does doing during each for from had has have having he her here hers him his how i if
    in into is it its itself just me might more most must my no nor not of off on once only or other our
    ours out over own please same shall she should so some such than that the their theirs them then there
    these they this those through to too under until up us very was we were what when where whether which
    while who whom whose why will with would you your yours
""")
FUNCTION_CHARACTERS = frozenset("的了吗呢吧啊呀嘛么是在和与或及我你他她它们这那哪个些把被就都也还着得啥")
QUESTION_PHRASES = _words("""
    一下 为什么 什么 什么时候 什么样 你们 可不可以 咱们 哪个 哪些 哪儿 哪里 多少 如何 帮我 应该 怎么 怎么办
    怎么样 怎样 我们 是不是 是否 有没有 来着 能不能 要不要 请问 这个 那个
""")

# What people say to an agent whatever the subject. A message of nothing else asks for no memory.
SMALL_TALK = _words("""
    afternoon agreed ahead alright amazing appreciate awesome brilliant bye carry cheers continue cool done
    evening exactly excellent fine good goodbye great haha hello hey hi hmm interesting job lgtm lol lot
    minute moment morning much quite
    tonight nice night nope now oh ok okay perfect pls proceed really right second sorry
    sounds sure thank thanks thx today wait well wow wrong yeah yep yes
""")
SMALL_TALK_PHRASES = _words("""
    一个 一些 一点 下一步 下午好 不用了 不错 了解 今天 你好 再来 再见 再试 厉害 可以 哈哈 哦 嗯 在吗 多谢
    太棒 好了 好吧 好的 对的 就这样 很好 您好 感谢 抱歉 接着 收到 早上好 早安 明白 是的 晚上好 晚安 没错
    没问题 然后 现在 看看 真棒 知道 稍等 等等 算了 继续 试试 谢谢 辛苦 重来 错了 麻烦
""")
# Too common in any subject for a match on them to mean much. English ones are stems.
VAGUE_WORDS = _words("""
    add ani anoth anyth ask back best better big call chang check come creat day differ end even everi
    everyth explain feel find first get give go got help keep kind know last leav let like littl long look
    make mani mean mind name need never new next old one part peopl put say see seem set short show someth
    start still take talk tell thing think three time tomorrow tri two type use want way week without work
    world write year yesterday
    一下 一样 一次 一直 一起 上面 下面 不会 不是 不用 不能 不要 东西 两个 为了 之前 之后 事情 今年 以前
    以后 但是 使用 其他 准备 几个 出来 可能 告诉 喜欢 因为 地方 如果 学习 完成 已经 开始 想要 所以 所有
    推荐 方法 时候 时间 明天 昨天 最后 最近 有点 比较 没有 直接 自己 觉得 解释 还是 这样 这里 进行 重新
    问题 需要 非常
""")
VAGUE_CHARACTERS = frozenset(
    "一两几不没有很太才再又能会要想去来做给让用说看好对行先后前上下里多少大小年天次点人事样开始"
)
